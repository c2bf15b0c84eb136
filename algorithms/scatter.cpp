#include "algorithms/arrays/fill.h"
#include "algorithms/arrays/nested.h"
#include "algorithms/rows.h"
#include "lib/data.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

void update(const Place &place, const Value &value, std::optional<Combine> combine) {
  if (!combine)
    return place = value;
  switch (*combine) {
  case Combine::plus: return place += value;
  case Combine::times: return place *= value;
  case Combine::min: atomic_min(place, value); return;
  case Combine::max: atomic_max(place, value); return;
  case Combine::bit_and: return place &= value;
  case Combine::bit_or: return place |= value;
  case Combine::bit_xor: return place ^= value;
  }
}

/// No kernel can move an opaque leaf, so the host does, one item at a time.
void scatter_on_host(const Array &into, const Lazy &indices, const Lazy &values) {
  if (Nesting(indices.type()).axes() > 1)
    fail(Fault::unsupported, fmt::format("{} can only be scattered by a list of indices", into.type().element().text()),
         "flatten the indices and the values");
  const auto places = cast<std::int64_t>(indices).as<std::vector<std::int64_t>>();
  const Array items =
      values.type().rank() > 0 ? values.evaluate() : as_one_item(cpu(), into.type().element(), values.argument());
  if (items.size() != std::ssize(places) && items.size() != 1)
    fail(Fault::unequal_length,
         fmt::format("the count of indices is {}, but that of values is {}", places.size(), items.size()));
  for (const std::int64_t place : places)
    expect_index(place, into.size());
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    Array target = into.slice(places[i], places[i] + 1);
    copy(items.size() == 1 ? items : items.slice(i, i + 1), target);
  }
}

void scatter_directly(Call &call, const Argument &into, std::optional<Combine> combine) {
  call.choose(combine ? static_cast<int>(*combine) : -1);
  const auto descend = [&](const auto &self, const Walker &both, const Value &out) -> void {
    if (both.operand(0).is_row())
      parallel(both.row_size(), [&](const Value &k) { self(self, both.in_row(k), out); });
    else
      update(out[both.operand(0).value()], both.operand(1).value(), combine);
  };
  call.run({{"into", into}}, [&](const Inputs &in, const Value &out) {
    in.for_each([&](const Walker &both, const Value &) { descend(descend, both, out); });
  });
}

/// Items that take several stores would mix where they race for a place, so only their positions race.
void scatter_by_claims(Call &call, const Argument &into, int levels) {
  const Outline outline(call, levels);
  const Array winners = uninitialized(call.device(), Scalar::i64, shape_of_items(into, "scatter"));
  call.run({{"into", into}, {"winners", winners}}, [](const Inputs &in, const Value &out, const Value &claims) {
    const auto claim_of = [&](const Walker &both) { return at(claims, checked(both.operand(0).value(), out.size())); };
    in.for_each([&](const Walker &both, const Value &position) { claim_of(both) = position; });
    in.for_each([&](const Walker &both, const Value &position) {
      if_(claim_of(both) == position, [&] { out[both.operand(0).value()] = both.operand(1).value(); });
    });
  });
}

void scatter_items(const Argument &into, const Lazy &indices, const Lazy &values, std::optional<Combine> combine) {
  const Nesting places(indices.type());
  expect_integers(places, "indices");
  if (Nesting(into.type()).rank > 1)
    fail(Fault::type, fmt::format("scatter writes into a list, not {}", into.type().text()), "reshape it first");
  if (!combine && into.type().node().has_opaque)
    return scatter_on_host(into.array() ? borrowed(into) : view(into), indices, values);
  if (into.array() && !indices.venue() && !values.venue() && borrowed(into).device().is_gpu())
    return scatter_items(into, on(borrowed(into).device(), indices), values, combine);

  Call call("scatter", indices, {.second = &values});
  const auto is_computed = [](const Lazy &each) { return each.mapping() && Nesting(each.type()).levels > 0; };
  if (is_computed(values) && Nesting(values.type()).levels > places.levels)
    return scatter_items(into, indices, on(call.venue(), on(call.venue(), values).evaluate()), combine);
  try {
    if (combine || into.type().element().kind() == Kind::scalar)
      scatter_directly(call, into, combine);
    else
      scatter_by_claims(call, into, places.levels);
  } catch (const Error &error) {
    if (!is_cured_by_copying(error))
      throw;
    const auto copied = [&](const Lazy &each) {
      return each.type().rank() > 0 ? on(call.venue(), on(call.venue(), each).evaluate()) : each;
    };
    scatter_items(into, copied(indices), copied(values), combine);
  }
}

} // namespace

void scatter(const Argument &into, const Lazy &indices, const Lazy &values) {
  scatter_items(into, indices, weak(values), std::nullopt);
}

void scatter(const Argument &into, const Lazy &indices, const Lazy &values, Combine combine) {
  scatter_items(into, indices, weak(values), combine);
}

} // namespace ravel
