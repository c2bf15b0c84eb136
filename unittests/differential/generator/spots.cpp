// Ways to reach data: fields, subscripts, and the guards that keep those in range.

#include "unittests/differential/generator/kernel_writer.h"

namespace ravel::differential {

Scope Scope::serial_body(std::int64_t count) const {
  Scope inner = *this;
  --inner.depth;
  inner.repeats *= count;
  inner.can_break = inner.can_continue = true;
  return inner;
}

Scope Scope::iteration(const std::string &origin, std::int64_t count) const {
  Scope inner = serial_body(count);
  inner.is_parallel = true;
  inner.can_break = false;
  std::erase_if(inner.spots, [&](const Spot &spot) {
    // A subscript is computed again wherever its spot is used, so it must not read what the loop writes either.
    const bool reads_origin = !origin.empty() && spot.text.find(origin + "[") != std::string::npos;
    return spot.origin == origin || reads_origin || spot.use == Spot::Use::write;
  });
  for (Spot &spot : inner.spots)
    spot.use = Spot::Use::read;
  std::erase_if(inner.totals, [](const Total &total) { return total.array.empty(); });
  return inner;
}

bool KernelWriter::takes_risk(Dice &dice) const { return dice.one_in(8) && interface_.is_risky && dice.keeps(); }

std::string KernelWriter::index(Dice dice, const Scope &scope) {
  const auto any = [&] {
    return dice.one_in(3) ? scope.indices[dice.below(std::ssize(scope.indices))] : scope.indices.back();
  };
  std::string i = any();
  const std::string j = any();
  const int small = dice.between(1, 3);
  switch (dice.keeps() ? dice.below(14) : 0) {
  case 1: return fmt::format("{}", small - 1);
  case 2: return fmt::format("{} + {}", i, small);
  case 3: return fmt::format("{} - {}", i, small);
  case 4: return fmt::format("{} * {} + {}", i, dice.between(-2, 4), small - 1);
  case 5: return fmt::format("{} {} {}", i, dice.word({"+", "-", "* few +", "* 4 +"}), j);
  case 6: return fmt::format("({} {} {})", i, dice.word({"/", "%", "&", ">>", "^", "<<"}), small);
  case 7: return fmt::format("{} - {}", 9 * small, i);
  case 8:
  case 9: {
    const Scalar narrow = dice.among({Scalar::u8, Scalar::i8, Scalar::i16, Scalar::u32});
    const std::string loaded = leaf(dice.branch(), scope, narrow);
    // Guards repeat their subscripts, so the text would grow exponentially with those inside others.
    return loaded.size() > 120 ? i : cast(Scalar::i64, loaded);
  }
  case 10: return fmt::format("i64({}({} * {}))", dice.word({"i8", "u8", "i32", "u32"}), i, small);
  default: return i;
  }
}

std::string KernelWriter::subscript(Dice dice, const Scope &scope, const std::string &extent,
                                    std::vector<std::string> &guards) {
  std::string at = index(dice.branch(), scope);
  const auto spelled = [&](std::initializer_list<const char *> forms) {
    return fmt::format(fmt::runtime(dice.word(forms)), at, extent);
  };
  if (takes_risk(dice)) {
    guards.push_back(spelled({"{0} >= 0", "{0} < {1}", "{0} >= 0 && {0} <= {1}", "{0} >= -1 && {0} < {1}",
                              "({0} >= 0 || {0} < {1})", "{1} > 0"}));
    return at;
  }
  if (dice.one_in(3)) {
    guards.push_back(extent + " > 0");
    return spelled({"mod({0}, {1})", "max(0, min({0}, {1} - 1))", "abs({0}) % {1}", "{1} - 1"});
  }
  guards.push_back(spelled({"{0} >= 0 && {0} < {1}", "{0} < {1} && {0} > -1", "0 <= {0} && {0} + 1 <= {1}",
                            "!({0} < 0 || {0} >= {1})", "(({0} >= 0) & ({0} <= {1} - 1))", "u64({0}) < u64({1})"}));
  return at;
}

Spot KernelWriter::step_into(Dice dice, const Scope &scope, Spot spot) {
  const Type type = spot.type;
  if (type.kind() == Kind::option) {
    if (!takes_risk(dice))
      spot.guards.push_back("!is_null(" + spot.text + ")");
    return {"value(" + spot.text + ")", detail::payload_of(type), spot.origin, Spot::Use::read, spot.guards};
  }
  if (type.rank() == 0) {
    const std::span<const Field> fields = type.fields();
    const Field &field = *dice.by_key(fields, [](const Field &each) { return each.name[0] + each.name.back() * 256; });
    return spot.part("." + field.name, field.type);
  }
  if (type.kind() == Kind::fixed_array && !dice.one_in(3))
    return spot.part(fmt::format("[{}]", dice.below(type.length())), type.element());
  std::vector<std::string> subscripts(type.rank());
  for (int axis = 0; axis < type.rank(); ++axis)
    subscripts[axis] = subscript(dice.branch(), scope, spot.extent(axis), spot.guards);
  return spot.part(fmt::format("[{}]", fmt::join(subscripts, ", ")), type.element());
}

std::optional<Spot> KernelWriter::find(Dice dice, const Scope &scope, Spot::Use use,
                                       detail::FunctionRef<bool(const Spot &)> accepts) {
  const auto allows = [&](const Spot &spot) { return spot.use == use || spot.use == Spot::Use::both; };
  for (int tries = 0; tries < 6; ++tries) {
    Dice attempt = dice.branch();
    // Mostly the items that loops are at, since those make the accesses that the compiler is clever about.
    const bool wants_item = tries < 3 && !attempt.one_in(4);
    std::vector<const Spot *> roots;
    for (const Spot &spot : scope.spots)
      if (allows(spot) && (!wants_item || (!spot.is_argument() && spot.origin != "settings")))
        roots.push_back(&spot);
    if (roots.empty())
      continue;
    Spot spot =
        *roots[roots.size() - 1 - std::min(attempt.below(std::ssize(roots)), attempt.below(std::ssize(roots) + 2))];
    while (!accepts(spot) && spot.type.kind() != Kind::scalar)
      spot = step_into(attempt.branch(), scope, spot);
    if (accepts(spot) && allows(spot))
      return spot;
  }
  return std::nullopt;
}

std::optional<Spot> KernelWriter::find_row(Dice dice, const Scope &scope, Spot::Use use) {
  return find(dice, scope, use, [&](const Spot &spot) {
    return spot.type.rank() == 1 && !spot.is_variable && (!spot.is_argument() || scope.repeats < 20);
  });
}

/// The item of `array` at those indices, after the items of other arguments that go with it.
void KernelWriter::add_own_items(Scope &scope, const Spot &array, const std::vector<std::string> &indices) const {
  const std::string &i = indices.front();
  const Spot item = array.part(fmt::format("[{}]", fmt::join(indices, ", ")), array.type.element());
  if (array.text == "dst") {
    const std::string strided = fmt::format("{} * {} + {}", i, interface_.stride, interface_.offset);
    for (const std::string &at : {i, interface_.stride + interface_.offset == 1 ? "len(dst) - 1 - " + i : strided})
      scope.spots.push_back({"src[" + at + "]", interface_.source.element(), "src", Spot::Use::read, array.guards});
    if (interface_.has_twin)
      scope.spots.push_back({"twin[" + i + "]", item.type, "dst", item.use, array.guards});
  }
  scope.spots.push_back(item);
  scope.indices.insert(scope.indices.end(), indices.begin(), indices.end());
}

} // namespace ravel::differential
