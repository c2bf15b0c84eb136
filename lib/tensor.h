#pragma once

// Evenly spaced items in one block of memory, as NumPy and DLPack describe them.

#include "lib/data.h"

#include <ravel/array.h>

namespace ravel::detail {

struct Tensor {
  /// Interned. Its leaves have only offsets, from the item's first byte, and its fixed arrays are inline.
  const LayoutNode *item;
  std::int64_t item_bytes;
  std::int64_t address; ///< of the item whose indices are all 0
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides; ///< in bytes
  bool read_only;
};

/// For front ends outside the library, which cannot intern.
RAVEL_API const LayoutNode &tensor_item(LayoutNode tree);
/// The item of a tensor of scalars or of complex numbers.
const LayoutNode &number_item(Type number);

/// The strides of items that lie one after another in row-major order.
std::vector<std::int64_t> dense_strides(std::span<const std::int64_t> shape, std::int64_t item_bytes);

/// The same memory with one axis, whose items hold the others as fixed arrays. It throws if one of those runs
/// backwards.
RAVEL_API Tensor as_column(Tensor tensor);

enum class Spacing : std::uint8_t {
  variable, ///< one compiled kernel serves every stride
  fixed,    ///< that of a single axis is part of the layout, so that `zip` and `lists` take the array as a column
};

/// The tensor has an axis, and is in `space`. The array holds on to `owner`.
RAVEL_API Array array_over(const Tensor &tensor, MemorySpace &space, std::shared_ptr<void> owner,
                           Spacing spacing = Spacing::variable);

/// A tensor in host memory as a kernel's argument, which takes no allocation. One without axes is a single value.
class RAVEL_API TensorArgument {
public:
  /// The result is valid as long as this object and the memory are.
  Argument hold(const Tensor &tensor);

private:
  std::array<std::int64_t, 1 + 2 * max_rank> words_; ///< the address, the extents and the strides
};

/// A record of scalars and of `TensorArgument`s whose objects lie `spacing` bytes apart, or a tuple if it has no names.
RAVEL_API const LayoutNode &side_by_side(const std::vector<std::string> &names,
                                         std::span<const LayoutNode *const> parts, std::int64_t spacing);

/// An array's memory as a tensor. Fixed arrays that are its items become further axes.
struct RAVEL_API ArrayAsTensor {
  /// Empty unless each item is one stretch of bytes.
  static std::optional<ArrayAsTensor> of(const Array &array);

  const LayoutNode *item;
  std::int64_t room; ///< the bytes from an item's first leaf to where the next item may begin
  std::int64_t address;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  bool read_only;
};

} // namespace ravel::detail
