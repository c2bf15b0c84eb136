// The nodes of whole-array expressions, and the functions in them.

#include "algorithms/call.h"

#include <atomic>

namespace ravel {

using namespace algorithms;

namespace {

template <class T> const LayoutNode &weak_layout() {
  static const LayoutNode &layout = []() -> const LayoutNode & {
    LayoutNode node = host_layout<T>();
    node.weak = true;
    return intern(std::move(node));
  }();
  return layout;
}

Value combine(Combine known, const Value &a, const Value &b) {
  switch (known) {
  case Combine::plus: return a + b;
  case Combine::times: return a * b;
  case Combine::min: return min(a, b);
  case Combine::max: return max(a, b);
  case Combine::bit_and: return a & b;
  case Combine::bit_or: return a | b;
  default: return a ^ b;
  }
}

/// A function can be given a row that lies in memory, but not one that is computed item by item.
bool has_computed_rows(const Lazy &items) {
  return items.mapping() && items.mapping()->to_innermost && Nesting(items.type()).levels > 0;
}

} // namespace

Lazy::Lazy(Function function, std::vector<Lazy> operands, bool to_innermost) {
  for (const Lazy &operand : operands)
    if (operand.venue_ && !venue_)
      venue_ = operand.venue_;
  for (Lazy &operand : operands)
    if (!to_innermost && has_computed_rows(operand))
      operand = (venue_ ? on(*venue_, operand) : operand).evaluate();
  mapping_ = std::make_shared<Mapping>(Mapping{std::move(function), std::move(operands), to_innermost});
}

Type Lazy::type() const { return mapping_ ? Call("map", *this).type() : argument().type(); }

Argument Lazy::argument() const {
  if (mapping_)
    fail(Fault::type, "a single value is needed here, but this is an expression of arrays");
  if (array_)
    return *array_;
  return Argument(word_).redirected(*layout_, object_ ? object_.get() : &word_, nullptr).as_constant(is_constant_);
}

void Lazy::weaken() {
  if (layout_ && !object_ && layout_->type != Scalar::boolean) {
    const Scalar type = layout_->type.scalar();
    const std::int64_t word = load_word(address_of(&word_), type);
    word_ = is_float(type) ? word_of(float_value(type, word)) : word;
    layout_ = is_float(type)                     ? &weak_layout<double>()
              : type == Scalar::u64 && word_ < 0 ? &weak_layout<std::uint64_t>()
                                                 : &weak_layout<std::int64_t>();
  }
}

Lazy on(Device device, Lazy items, const Options &options) {
  items.venue_ = {std::move(device), options};
  return items;
}

// The identities of known combiners are small, those of C++ functions are addresses, and all others are negative.

Function::Function(Combine known) : Function([known](const Value &a, const Value &b) { return combine(known, a, b); }) {
  identity_ = static_cast<int>(known);
  captures_ = false;
  known_ = known;
}

Function::Function(const Combiner &combiner)
    : Function(combiner.known() ? Function(*combiner.known())
                                : Function([function = combiner.function()](const Value &a, const Value &b) {
                                    return function(a, b);
                                  })) {
  commutative_ = combiner.is_declared_commutative();
}

Function::Function(const FixedCombiner &combiner) : Function(static_cast<const Combiner &>(combiner)) {
  identity_ = address_of(combiner.identity);
  captures_ = false;
}

Function::Function(Body body, std::int64_t identity, std::vector<Lazy> extras)
    : body_(std::move(body)), identity_(identity), extras_(std::move(extras)) {}

std::int64_t Function::new_identity() {
  static std::atomic<std::int64_t> latest = 0;
  return --latest;
}

void Function::add_extra(Lazy extra) {
  if (known_)
    fail(Fault::argument_count, "a member of Combine takes no extra arguments");
  extras_.push_back(extra.mapping() ? Lazy(extra.evaluate()) : std::move(extra));
}

} // namespace ravel
