// Lists of lists from counts or offsets, and back.

#include "algorithms/arrays/array_builder.h"
#include "algorithms/arrays/nested.h"
#include "lib/diagnostics.h"
#include "lib/fetching.h"
#include "lib/views.h"

#include <ravel/array_ops.h>
#include <ravel/math.h>

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

/// The first row for which `is_sound` is false, or `rows` if there is none.
Value first_unsound(const Value &rows, FunctionRef<Value(const Value &)> is_sound) {
  Var first = rows;
  parallel(rows, reducing(first, Combine::min),
           [&](const Value &row) { accumulate(first, select(is_sound(row), rows, row)); });
  return first;
}

/// Entry `index` of a list of integers, for a message.
std::int64_t entry_of(const Argument &list, std::int64_t index) {
  const Data data(list);
  return fetch_scalar(data, data.layout().element(), data.element(data.layout(), data.root(), {&index, 1}));
}

Array make_jagged(Device device, Type element, const Argument &given, bool has_offsets, const Layout &layout) {
  static const auto *const kernel =
      new Kernel("jagged", {"counts", "given", "const has_offsets", "longest"},
                 [](const Value &counts, const Value &numbers, const Value &are_offsets, const Value &longest) {
                   return first_unsound(counts.size(), [&](const Value &row) {
                     const Value own = cast<std::int64_t>(numbers[row]);
                     const Value count = are_offsets.known() != 0 ? cast<std::int64_t>(numbers[row + 1]) - own : own;
                     counts[row] = cast(counts.type().element(), count);
                     return (own >= 0) & (count >= 0) & (count <= longest);
                   });
                 });
  const std::int64_t rows = count_integers(given, has_offsets ? "offsets" : "counts") - (has_offsets ? 1 : 0);
  if (rows < 0)
    fail(Fault::bad_offsets, "there are no offsets", "they must be one more than the rows");
  ArrayBuilder builder(device, plan_for(Type::list(Type::list(element)), layout), Contents::zeros);
  builder.set_shape({rows});
  const LayoutNode &row = builder.plan().layout->element();
  // The sum of the counts must not overflow before it can be checked.
  const auto longest = static_cast<std::int64_t>(std::min(highest(row.start.type), highest(Scalar::i64) / (rows + 1)));
  if (const auto bad = (*kernel)(device, builder.new_counts(row), given, has_offsets, longest).as<std::int64_t>();
      bad < rows)
    throw Error({.fault = has_offsets ? Fault::bad_offsets : Fault::bad_layout,
                 .reason = has_offsets ? fmt::format("row {} cannot have the offsets {} to {}", bad,
                                                     entry_of(given, bad), entry_of(given, bad + 1))
                                       : fmt::format("row {} cannot have the length {}", bad, entry_of(given, bad)),
                 .index = bad});
  for (const LayoutNode *sequence : builder.inner_sequences())
    builder.settle(*sequence);
  return std::move(builder).finish();
}

void check_offsets(Device device, const Array &offsets, std::int64_t items) {
  static const auto *const kernel = new Kernel("lists", {"offsets", "items"}, [](const Value &at, const Value &count) {
    return first_unsound(at.size() - 1, [&](const Value &row) {
      return (at[row] >= 0) & (at[row] <= at[row + 1]) & (at[row + 1] <= count);
    });
  });
  if (const auto row = (*kernel)(std::move(device), offsets, items).as<std::int64_t>(); row < offsets.size() - 1)
    throw Error(bad_offsets("array[]", row, entry_of(offsets, row), entry_of(offsets, row + 1), items));
}

} // namespace

Array jagged(Device device, Type element, const Argument &counts, const Layout &layout) {
  return make_jagged(std::move(device), element, counts, false, layout);
}

Array jagged_from_offsets(Device device, Type element, const Argument &offsets, const Layout &layout) {
  return make_jagged(std::move(device), element, offsets, true, layout);
}

Array lists(const Array &offsets, const Array &items) {
  const Type type = offsets.type().element();
  if ((type != Scalar::i32 && type != Scalar::i64) || offsets.size() == 0)
    fail(Fault::bad_offsets, fmt::format("the offsets are {} items of {}", offsets.size(), type.text()),
         "they must be i32 or i64, and one more than the rows");
  const Device device = items.is_on(offsets.device()) ? offsets.device() : items.device();
  if (!device.is_gpu())
    return lists_over(offsets.is_on(device) ? offsets : to(device, offsets), items, Offsets::borrowed);
  // A copy, since the host could not check shared offsets at each use.
  const Array own = to(device, offsets);
  const Array rows = lists_over(own, items);
  check_offsets(device, own, items.size());
  return rows;
}

Array lengths(Device device, const Argument &rows) {
  static const auto *const kernel = new Kernel("lengths", {"to", "rows"}, [](const Value &to, const Value &from) {
    for_each_index(to, [&](Values at) { place_at(to, at) = place_at(from, at).size(); });
  });
  Array result = uninitialized(device, Scalar::i64, shape_of_items(rows, "lengths"));
  if (rows.type().element().rank() == 0)
    fail(Fault::type, fmt::format("{} has no rows with lengths", rows.type().text()));
  (*kernel)(std::move(device), result, rows);
  return result;
}

} // namespace ravel
