#pragma once

#include "lib/data.h"

#include <ravel/array.h>

namespace ravel::detail {

/// One instance of a list or N-d array inside `owner`, such as the hits of track 3, as an array that shares its memory.
/// `sequence` is a node of the owner's layout.
Array view_at(const Array &owner, const LayoutNode &sequence, const HostCursor &at);

/// `count` consecutive instances of any node of the owner's layout, from the one at `first`, as a list.
Array instances_at(const Array &owner, const LayoutNode &node, const HostCursor &first, std::int64_t count = 1);

/// A C++ object as a list of one item that borrows it.
Array list_of_one(const Argument &object);

/// The one item of a list at every index of `shape`.
Array repeated(const Array &one, const std::vector<std::int64_t> &shape);

/// Whether its items lie one after another in row-major order.
bool is_contiguous(const Array &array);

enum class Offsets : std::uint8_t {
  sound,    ///< in order and in range, and nothing else will write to them
  borrowed, ///< in host memory, where they are checked at each use
};

/// The list of lists that contiguous i32 or i64 offsets cut from `items`. It shares the memory of both.
Array lists_over(const Array &offsets, const Array &items, Offsets trust = Offsets::sound);

/// For a row whose offsets are not in order or do not lie between 0 and `items`.
Diagnostic bad_offsets(std::string path, std::int64_t row, std::int64_t start, std::int64_t end, std::int64_t items);

/// A list, array or option like `wrapper`, of another type.
Type wrapped_like(Type wrapper, Type inner);

/// Throws unless `type` has that axis.
void expect_axis(Type type, int axis);
/// Throws unless `index` is below `extent` and not negative.
void expect_index(std::int64_t index, std::int64_t extent);

} // namespace ravel::detail
