#pragma once

// What the kernels of the algorithms are built from.

#include <ravel/math.h>
#include <ravel/parallel.h>

namespace ravel::algorithms {

/// An item with no bounds check. The read may move out of any loop that `index` does not depend on.
Place at(const Traced &array, const Operand &index);

/// The same index. The kernel fails unless it is from 0 up to `size`.
Value checked(const Operand &index, const Value &size);

/// A value in the type of the items that it starts off, by the rule for stores. A number fills every field.
Value as_initial(Type type, const Value &value);

/// Row `number` of the items that `offsets` divides.
struct Row {
  Row(const Value &offsets, const Value &number)
      : first(cast<std::int64_t>(at(offsets, number))), last(cast<std::int64_t>(at(offsets, number + 1))) {}
  Value size() const { return last - first; }

  Value first;
  Value last;
};

/// Runs `body(number, row)` for each row, in parallel.
void for_each_row(const Value &offsets, detail::FunctionRef<void(const Value &, const Row &)> body);

/// A serial loop that gives `body(first, count)` a few indices at a time, and the last ones singly.
void in_groups(const Value &first, const Value &last, detail::FunctionRef<void(const Value &, int)> body);

/// A serial loop with a few iterations in each step, for a body so small that counting would be much of its cost.
void for_unrolled(const Value &first, const Value &last, detail::FunctionRef<void(const Value &)> body);

/// The items that one iteration of a blocked algorithm takes. On a CPU they stay in the cache and are worth a thread,
/// and on a GPU they are few, so that there are threads enough to fill it.
constexpr std::int64_t piece_length(bool on_gpu) { return on_gpu ? 32 : 16'384; }

/// Runs `body(number, first, last)` in parallel for each piece of `length` among `count` items.
void for_each_piece(const Value &count, const Value &length,
                    detail::FunctionRef<void(const Value &, const Value &, const Value &)> body);

} // namespace ravel::algorithms
