// Computing a whole-array expression, into a new array or an existing one.

#include "algorithms/rows.h"
#include "lib/data.h"

#include <fmt/ranges.h>

namespace ravel {

using namespace algorithms;

namespace {

/// A list of records with lists in them is made field by field.
Array evaluate_fields(const Lazy &records, Type record) {
  const auto pick = [](const Value &item, const Value &position) { return item[fields(item)[*position.known()]]; };
  std::vector<Column> columns;
  for (const Field &field : record.fields())
    columns.push_back({field.name, map(with(pick, constant(std::ssize(columns))), records)});
  return zip(columns);
}

void store_items(const Walker &both) {
  if (both.operand(1).is_row())
    parallel(both.row_size(), [&](const Value &k) { store_items(both.in_row(k)); });
  else
    both.operand(1).place() = both.operand(0).value();
}

} // namespace

Array Lazy::evaluate() const {
  if (!mapping_ && is_sequence(type()))
    return to(venue_of(*this).device, argument());
  Call call("map", *this);
  const Nesting nesting(call.type());
  if (nesting.item.node().has_opaque)
    fail(Fault::not_bitstype, fmt::format("map cannot give {}, which is not a bitstype", nesting.item.text()),
         "compute the numbers, and zip them with a view of the other fields");
  if (nesting.item.kind() == Kind::record && !nesting.item.is_plain() && nesting.axes() == 1)
    return evaluate_fields(*this, nesting.item);
  if (!nesting.item.is_plain())
    fail(Fault::unsupported, fmt::format("map cannot give {}", nesting.type.text()),
         "its function may return plain values, lists, or for a list a record of those");

  const Outline outline(call, nesting.levels);
  Array items = uninitialized(call.device(), nesting.item, {outline.count});
  call.run({{"result", items}}, [](const Inputs &in, const Value &out) {
    in.for_each([&](const Walker &item, const Value &position) { at(out, position) = item.operand(0).value(); });
  });
  return outline.around(items);
}

void detail::store(const Lazy &from, const Argument &to) {
  const Nesting target(to.type());
  Call call("map", from, {.output = &to});
  if (const Data data(to); is_sequence(target.type) && call.shape() != data.shape(data.layout(), data.root()))
    fail(Fault::unequal_length,
         fmt::format("a result of the shape {} cannot be stored in {}", fmt::join(call.shape(), " x "),
                     fmt::join(data.shape(data.layout(), data.root()), " x ")));
  if (Nesting(call.type()).levels > target.levels)
    fail(Fault::type, fmt::format("{} cannot be stored in {}", call.type().text(), target.type.text()));
  try {
    call.run([](const Inputs &in) { in.for_each([](const Walker &both, const Value &) { store_items(both); }); });
  } catch (const Error &error) {
    if (!is_cured_by_copying(error))
      throw;
    store(on(call.venue(), on(call.venue(), from).evaluate()), to);
  }
}

} // namespace ravel
