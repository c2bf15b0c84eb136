#pragma once

// `view`, `columns` and `wrap`, but for asking the driver where a pointer leads, which this layer cannot do.

#include "lib/memory.h"

#include <ravel/array.h>

namespace ravel::detail {

/// The items of wrapped memory are counted from its lowest address, so that no item's index is negative.
struct ItemRange {
  std::int64_t before = 0;
  std::int64_t count = 1;
};

ItemRange item_range(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides);

/// The same data, which kernels may only read.
RAVEL_API Array immutable_view(const Array &array);

/// `zip`, which makes tuples too, and options from the columns `has_value` and `value`. `path` is for messages.
RAVEL_API Array zip_as(const std::vector<Column> &columns, Kind kind, const std::string &path = {});
/// The first `count` fixed arrays of `length` that contiguous items make.
RAVEL_API Array fixed_arrays_over(const Array &items, std::int64_t length, std::int64_t count);

Array borrow_container(const Argument &container);
Array borrow_columns(const Argument &struct_of_columns);

/// `space_of` is asked about each buffer, unless the options name a device.
Array borrow_buffers(Type element, const Layout &layout, const std::vector<void *> &buffers,
                     const std::vector<std::int64_t> &shape, const WrapOptions &options,
                     FunctionRef<MemorySpace &(const void *)> space_of);

} // namespace ravel::detail
