#pragma once

// From a plan and the lengths of some data to buffers that can hold it.

#include "lib/data.h"
#include "lib/plan.h"

#include <ravel/array.h>

namespace ravel::detail {

/// Every instance of one sequence node, in order.
struct Rows {
  std::vector<std::int64_t> extents; ///< one for each axis of each row; rows past its end are empty
  std::int64_t items = 0;
};

/// By node number.
using Census = std::vector<Rows>;

/// A list for one axis, and otherwise an N-d array. It throws for a negative extent.
Type array_type(Type element, const std::vector<std::int64_t> &shape);

/// For an array of that shape whose inner lists are empty.
Census census_of_shape(const Plan &plan, const std::vector<std::int64_t> &shape);

std::int64_t buffer_bytes(const BufferPlan &buffer, const Census &census);

/// Fills the slots that hold the outermost extents and the inner sequences' counts of items.
void write_counts(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots);

/// Writes extents and offsets, once `slots` holds a host address for each buffer.
void write_structure(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots);

/// What new buffers hold. Opaque leaves are always default-constructed.
enum class Contents : std::uint8_t {
  zeros,
  unset,        ///< but for the offsets and extents of inner lists
  no_structure, ///< the caller writes those too, so the census need not have them
};

/// An array with those lengths, in `space` but for its opaque leaves.
ArrayData allocate_array(const Plan &plan, const Census &census, MemorySpace &space = host_memory(),
                         Contents contents = Contents::zeros);

/// Gives `array` new `buffers` of its plan, as large as the census asks. It writes no extents or offsets.
void allocate_buffers(ArrayData &array, std::span<const BufferPlan> buffers, const Census &census, MemorySpace &space,
                      Contents contents);

/// Throws if that is more than the offsets of an inner sequence can count.
void expect_offsets_reach(const LayoutNode &sequence, std::int64_t items);

inline Array as_array(ArrayData data) { return Array(std::make_shared<ArrayData>(std::move(data))); }

/// The same array with its bitstype buffers in `space`. Buffers that are there already, and opaque ones, are shared.
ArrayData move_array(const ArrayData &array, MemorySpace &space);
/// Only the buffers of the `wanted` leaves and sequences move.
ArrayData move_array(const ArrayData &array, MemorySpace &space, FunctionRef<bool(const LayoutNode &)> wanted);

/// A GPU faults on a leaf that is not aligned to its size, so this refuses one.
void expect_aligned(const ArrayData &array);

} // namespace ravel::detail
