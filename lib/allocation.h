#pragma once

// From a plan and the lengths of some data to buffers that can hold it.

#include "lib/data.h"
#include "lib/plan.h"

namespace ravel::detail {

/// Every instance of one sequence node, in order.
struct Rows {
  std::vector<std::int64_t> extents; ///< one for each axis of each row; rows past its end are empty
  std::int64_t items = 0;
};

/// By node number.
using Census = std::vector<Rows>;

/// The lengths in host `data` of the sequences that `plan` keeps. Both have the same type.
Census take_census(const Data &data, const Plan &plan);

/// A list for one axis, and otherwise an N-d array. It throws for a negative extent.
Type array_type(Type element, const std::vector<std::int64_t> &shape);

/// For an array of that shape whose inner lists are empty.
Census census_of_shape(const Plan &plan, const std::vector<std::int64_t> &shape);

std::int64_t buffer_bytes(const BufferPlan &buffer, const Census &census);

/// Writes extents and offsets, once `slots` holds a host address for each buffer.
void write_structure(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots);

/// A host array with those lengths, whose leaves are zero or default-constructed.
ArrayData allocate_array(const Plan &plan, const Census &census);

/// The same array with its bitstype buffers in `space`. Buffers that are there already, and opaque ones, are shared.
ArrayData move_array(const ArrayData &array, MemorySpace &space);

/// A GPU faults on a leaf that is not aligned to its size, so this refuses one.
void expect_aligned(const ArrayData &array);

} // namespace ravel::detail
