#pragma once

// What the kernels of array operations share: walking items of any type and rank.

#include "lib/layout_node.h"

#include <ravel/kernel.h>
#include <ravel/parallel.h>

namespace ravel::algorithms {

using namespace detail;

/// The extents of a container or array, which `operation` names in the error if it is neither.
std::vector<std::int64_t> shape_of_items(const Argument &items, std::string_view operation);

/// The length of a list of integers, which `name` stands for in the error if it is none.
std::int64_t count_integers(const Argument &list, std::string_view name);

/// A parallel loop over every index of a list, fixed array or N-d array.
void for_each_index(const Traced &array, FunctionRef<void(Values)> body);

Place place_at(const Traced &array, Values indices);

/// A kernel cannot make an option with lists or opaque leaves null or not. In this layout of the same memory such an
/// option is a record of `has_value` and `value`, so it can.
LayoutNode with_open_options(LayoutNode node);

using Transfer = FunctionRef<void(const Place &to, const Place &from)>;

/// Walks `to`, whose options are open and whose records may lack fields, beside `from`. It calls `transfer` where
/// `is_end` holds for the type in `to`, skips opaque leaves, and clears what lies under a null.
void walk_beside(const Place &to, const Place &from, FunctionRef<bool(Type to, Type from)> is_end, Transfer transfer);

} // namespace ravel::algorithms
