#pragma once

// Branches and loops. Each takes its body as a lambda, which is called once, while the kernel is traced.

#include <ravel/detail/function_ref.h>
#include <ravel/value.h>

#include <initializer_list>
#include <span>
#include <utility>

namespace ravel {

/// A half-open range of i64. A single number or value `n` stands for `range(0, n)`.
struct Range {
  template <class T>
    requires detail::Number<T> || std::is_base_of_v<Traced, T>
  Range(const T &count, Location where = Here::current()) : end(count, where) {}

  std::optional<Operand> begin;
  Operand end;
};

inline Range range(const Operand &begin, const Operand &end) {
  Range result(end.value, end.where);
  result.begin.emplace(begin);
  return result;
}

/// The axes of a parallel loop: one range, or several in braces. The last axis varies fastest.
struct Axes {
  template <class T>
    requires detail::Number<T> || std::is_base_of_v<Traced, T>
  Axes(const T &count, Location where = Here::current()) : ranges{Range(count, where)} {}
  Axes(const Range &one) : ranges{one} {}
  Axes(std::initializer_list<Range> several) : ranges(several) {}
  Axes(std::vector<Range> several) : ranges(std::move(several)) {}

  std::vector<Range> ranges;
};

namespace detail {

using Statements = FunctionRef<void()>;
using Expression = FunctionRef<Value()>;
using Values = std::span<const Value>;

/// The most `Value` parameters that a body may list. One that needs more takes a `std::span<const Value>`.
constexpr std::size_t most_parameters = 32;

template <std::size_t> using ValueAt = const Value &;

/// The number of values that `F` takes.
template <class F, std::size_t... I> constexpr std::size_t arity(std::index_sequence<I...> = {}) {
  if constexpr (std::is_invocable_v<F &, ValueAt<I>...>) {
    return sizeof...(I);
  } else {
    static_assert(sizeof...(I) < most_parameters,
                  "a body takes ravel::Value parameters, or one std::span<const ravel::Value>");
    if constexpr (sizeof...(I) < most_parameters)
      return arity<F>(std::make_index_sequence<sizeof...(I) + 1>());
    return 0;
  }
}

/// False for generic lambdas, which asking about a span would instantiate with one.
template <class F>
concept TakesSpan = (!std::is_class_v<F> || requires { &F::operator(); }) && std::is_invocable_v<F &, Values>;

RAVEL_API void expect_parameters(std::size_t taken, std::size_t given, Location where);

template <class F> decltype(auto) call_with(F &body, Values values, Location where) {
  if constexpr (TakesSpan<F>) {
    return body(values);
  } else {
    expect_parameters(arity<F>(), values.size(), where);
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
      return body(values[I]...);
    }(std::make_index_sequence<arity<F>()>());
  }
}

RAVEL_API void branch(const Operand &condition, Statements then, Statements otherwise);
RAVEL_API Value choose(const Operand &condition, Expression then, Expression otherwise);
/// The same value, which must be a bool.
RAVEL_API Value condition(const Operand &value);
RAVEL_API void while_loop(Expression condition, Statements body, Location where);
RAVEL_API void for_loop(const Range &range, FunctionRef<void(const Value &)> body);

} // namespace detail

template <class Then> void if_(const Operand &condition, Then &&then) {
  static_assert(std::is_void_v<decltype(then())>, "an if_ that gives a value needs a second branch");
  detail::branch(condition, [&] { then(); }, [] {});
}

/// If both branches return a value, this returns the one from the branch taken.
template <class Then, class Otherwise> auto if_(const Operand &condition, Then &&then, Otherwise &&otherwise) {
  if constexpr (std::is_void_v<decltype(then())> && std::is_void_v<decltype(otherwise())>)
    detail::branch(condition, [&] { then(); }, [&] { otherwise(); });
  else
    return detail::choose(
        condition, [&] { return Operand(then(), condition.where).value; },
        [&] { return Operand(otherwise(), condition.where).value; });
}

/// `a && b()`
template <class F> Value and_then(const Operand &a, F &&b) {
  return if_(a, [&] { return detail::condition(Operand(b(), a.where)); }, [] { return false; });
}

/// `a || b()`
template <class F> Value or_else(const Operand &a, F &&b) {
  return if_(a, [] { return true; }, [&] { return detail::condition(Operand(b(), a.where)); });
}

template <class Condition, class Body>
void while_(Condition &&condition, Body &&body, Location where = Here::current()) {
  detail::while_loop([&] { return Operand(condition(), where).value; }, [&] { body(); }, where);
}

/// Runs `body(index)` in order. The bounds are evaluated once.
template <class Body> void for_(const Range &range, Body &&body) {
  detail::for_loop(range, [&](const Value &index) { body(index); });
}

/// Runs `body(item)` in order along the first axis. A body that takes a `Place` can write to the item.
template <class Body> void for_each(const Traced &items, Body &&body, Location where = Here::current()) {
  for_(Range(items.size(where), where), [&](const Value &index) {
    Place item = items[Key(index, where)];
    body(item);
  });
}

/// Leaves the innermost `for_`, `for_each` or `while_`.
RAVEL_API void break_(Location where = Here::current());
/// Ends this iteration of the innermost loop, which may be a parallel one.
RAVEL_API void continue_(Location where = Here::current());
/// Fails the launch with `message` if the condition is false.
RAVEL_API void assert_(const Operand &condition, std::string message = {});

} // namespace ravel
