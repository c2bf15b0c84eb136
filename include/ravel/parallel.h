#pragma once

// Parallel loops and reductions.

#include <ravel/control.h>

#include <functional>

namespace ravel {

/// The combiners that Ravel knows. On records they work field by field.
enum class Combine : std::uint8_t { plus, times, min, max, bit_and, bit_or, bit_xor };

/// An associative function of two values: a member of `Combine`, or any callable.
class Combiner {
public:
  Combiner(Combine known) : known_(known), commutative_(true) {}
  template <class F>
    requires std::is_invocable_v<F &, const Value &, const Value &>
  Combiner(F function, Location where = Here::current())
      : function_([function, where](const Value &a, const Value &b) mutable {
          return Operand(function(a, b), where).value;
        }) {}

  const std::optional<Combine> &known() const { return known_; }
  const std::function<Value(const Value &, const Value &)> &function() const { return function_; }
  bool is_declared_commutative() const { return commutative_; }

private:
  friend Combiner commutative(Combiner combiner);

  std::optional<Combine> known_;
  std::function<Value(const Value &, const Value &)> function_;
  bool commutative_ = false;
};

/// Declares that the order of operands does not matter, where Ravel cannot see that for itself.
inline Combiner commutative(Combiner combiner) {
  combiner.commutative_ = true;
  return combiner;
}

/// A parallel loop's `reduce` clause: a variable from outside the loop that its iterations contribute to.
struct Reducing {
  Place variable;
  Combiner combiner;
};

/// With a member of `Combine`, each iteration sees its own `variable`, which starts at the identity and is
/// contributed when the iteration ends. With any combiner, `accumulate` contributes a value.
inline Reducing reducing(const Place &variable, Combiner combiner) { return {variable, std::move(combiner)}; }

/// Contributes `value` to a variable that the innermost parallel loop is reducing.
RAVEL_API void accumulate(const Place &variable, const Operand &value);

namespace detail {
RAVEL_API void parallel_loop(const Axes &axes, std::span<const Reducing> clauses, FunctionRef<void(Values)> body,
                             Location where);
/// Without a combiner and an initial value, a sum.
RAVEL_API Value reduce_loop(const Combiner *combiner, const Operand *initial, const Axes &axes,
                            FunctionRef<Value(Values)> element, Location where);
} // namespace detail

/// Runs `body(i, ...)` once for each point of `axes`, in any order.
template <class Body>
void parallel(const Axes &axes, const std::vector<Reducing> &clauses, Body body, Location where = Here::current()) {
  detail::parallel_loop(axes, clauses, [&](detail::Values at) { detail::call_with(body, at, where); }, where);
}

template <class Body>
void parallel(const Axes &axes, std::same_as<Reducing> auto clause, Body body, Location where = Here::current()) {
  parallel(axes, std::vector{std::move(clause)}, std::move(body), where);
}

template <class Body> void parallel(const Axes &axes, Body body, Location where = Here::current()) {
  parallel(axes, {}, std::move(body), where);
}

/// Combines `initial` and then `element(i, ...)` for each point of `axes`, as a parallel loop.
template <class Element>
  requires(!std::is_convertible_v<Element, Location>)
Value reduce(const Combiner &combiner, const Operand &initial, const Axes &axes, Element element,
             Location where = Here::current()) {
  const auto at = [&](detail::Values i) { return Operand(detail::call_with(element, i, where), where).value; };
  return detail::reduce_loop(&combiner, &initial, axes, at, where);
}

/// The sum of `element(i, ...)` over `axes`. Sums of integers and bools are 64-bit.
template <class Element>
  requires(!std::is_convertible_v<Element, Location>)
Value sum(const Axes &axes, Element element, Location where = Here::current()) {
  const auto at = [&](detail::Values i) { return Operand(detail::call_with(element, i, where), where).value; };
  return detail::reduce_loop(nullptr, nullptr, axes, at, where);
}

/// The same over every element of a list, fixed array or N-d array.
RAVEL_API Value reduce(const Combiner &combiner, const Operand &initial, const Traced &items,
                       Location where = Here::current());
RAVEL_API Value sum(const Traced &items, Location where = Here::current());

} // namespace ravel
