#include "algorithms/arrays/fill.h"

#include "algorithms/arrays/nested.h"
#include "lib/diagnostics.h"
#include "lib/views.h"

#include <ravel/array_ops.h>
#include <ravel/item.h>

#include <fmt/format.h>

namespace ravel {
namespace algorithms {
namespace {

void fill_items(const Place &to, const Place &value) {
  if (is_sequence(to.type()))
    for_each_index(to, [&](Values at) { fill_items(place_at(to, at), value); });
  else
    to = value;
}

} // namespace

Array as_one_item(const Device &device, Type element, const Argument &value) {
  if (!element.node().has_sequence) {
    const Array one = zeros(cpu(), element, {1});
    one[0] = value;
    return one;
  }
  if (!value.array())
    return list_of_one(value);
  if (element.kind() != Kind::list || value.type().rank() != 1)
    fail(Fault::type, fmt::format("an Array of {} cannot be one item of {}", value.type().text(), element.text()));
  const Array row = to(device, value);
  return lists_over(to(device, std::vector<std::int64_t>{0, row.size()}), row);
}

Type filled_type(Type array, Type value) {
  Type innermost = array.element();
  while (is_sequence(innermost))
    innermost = innermost.element();
  return is_sequence(value) ? array.element() : innermost;
}

void fill_with(Device device, const Argument &to, const Array &one) {
  static const auto *const kernel = new Kernel("fill", {"to", "value"}, [](const Value &items, const Value &value) {
    for_each_index(items, [&](Values at) { fill_items(place_at(items, at), value[0]); });
  });
  if (one.type().element().is_plain()) {
    (*kernel)(device, to, one);
  } else if (is_sequence(to.type().element()) && !is_sequence(one.type().element())) {
    // No kernel can store it, so it goes into rows whose items are one list.
    const Array rows = similar(device, to);
    Array items = rows.flatten();
    fill_with(device, items, one);
    copy(rows, to);
  } else {
    copy(repeated(ravel::to(device, one), shape_of_items(to, "fill")), to);
  }
}

} // namespace algorithms

void fill(Device device, const Argument &to, const Argument &value) {
  using namespace algorithms;
  shape_of_items(to, "fill");
  fill_with(device, to, as_one_item(device, filled_type(to.type(), value.type()), value));
}

} // namespace ravel
