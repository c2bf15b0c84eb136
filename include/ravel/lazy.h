#pragma once

// Whole-array expressions. They compute nothing until they are stored or given to an algorithm, and then they become
// part of its kernel.

#include <ravel/array.h>
#include <ravel/math.h>
#include <ravel/options.h>
#include <ravel/parallel.h>

#include <cstring>

namespace ravel {

class Along;
class Function;
class Lazy;

namespace detail {

struct Mapping;

/// Where and how an algorithm runs.
struct Venue {
  Device device;
  Options options{};
};

template <class T, class... Any> constexpr bool is_one_of = (std::is_same_v<std::remove_cvref_t<T>, Any> || ...);

template <class T>
concept ArrayOrLazy = is_one_of<T, Array, Lazy>;

template <class T>
concept LazyData = !std::is_base_of_v<Traced, std::remove_cvref_t<T>> &&
                   !is_one_of<T, Along, Device, Function, Location, Here, Operand>;

template <class A, class B>
concept LazyPair = (ArrayOrLazy<A> || ArrayOrLazy<B>) && LazyData<A> && LazyData<B>;

/// Its address tells one type of function from all others.
template <class F> inline char function_tag = 0;

/// A commutative combiner that is the same at every call.
struct FixedCombiner : Combiner {
  const void *identity;
};

} // namespace detail

/// An array, a container, a single value, or an expression of those.
/// It shares an `Array`, keeps a temporary or a number, and borrows anything else, which must then outlive it.
class RAVEL_API Lazy {
public:
  template <detail::LazyData T>
    requires(!detail::is_one_of<T, Lazy>)
  Lazy(T &&data) {
    using Plain = std::remove_cvref_t<T>;
    if constexpr (std::is_same_v<Plain, Array>) {
      array_.emplace(data);
    } else if constexpr (detail::Number<Plain>) {
      layout_ = &detail::host_layout<Plain>();
      std::memcpy(&word_, &data, sizeof data);
    } else if constexpr (detail::is_instance<Plain, Constant>) {
      *this = Lazy(data.value);
      is_constant_ = true;
    } else if constexpr (std::is_lvalue_reference_v<T>) {
      layout_ = &detail::host_layout<Plain>();
      object_ = {std::shared_ptr<void>(), std::addressof(data)};
    } else {
      layout_ = &detail::host_layout<Plain>();
      object_ = std::make_shared<Plain>(std::forward<T>(data));
    }
  }

  /// `function` of the items of `operands`: those of their outermost arrays, or else those of their innermost lists.
  Lazy(Function function, std::vector<Lazy> operands, bool to_innermost);

  Type type() const;
  /// Computes it into a new array.
  Array evaluate() const;
  operator Array() const { return evaluate(); }
  template <class T> T as() const { return evaluate().as<T>(); }

  /// Makes a number take the type of what it meets, as a literal does. Anything else stays as it is.
  void weaken();

  /// Null unless this is an expression.
  const detail::Mapping *mapping() const { return mapping_.get(); }
  /// The data of what is not an expression.
  Argument argument() const;
  const std::optional<Array> &array() const { return array_; }
  /// Only if `on` has named one.
  const std::optional<detail::Venue> &venue() const { return venue_; }

private:
  friend RAVEL_API Lazy on(Device device, Lazy items, const Options &options);

  std::shared_ptr<const detail::Mapping> mapping_;
  std::optional<Array> array_;
  const detail::LayoutNode *layout_ = nullptr;
  std::shared_ptr<const void> object_;
  std::int64_t word_ = 0; ///< a number, if there is no object
  bool is_constant_ = false;
  std::optional<detail::Venue> venue_;
};

/// Makes whatever takes `items` run on `device`. Otherwise it runs on the GPU that holds its arrays, or on the CPU.
RAVEL_API Lazy on(Device device, Lazy items, const Options &options = {});

/// What an algorithm calls: a function of `Value`s, or for a combiner also a member of `Combine`.
/// One without captures is traced once for each signature, and one with captures at each call.
class RAVEL_API Function {
public:
  using Body = std::function<Value(detail::Values, Location)>;

  template <class F>
    requires(!detail::is_one_of<F, Along, Function, Combine> && !std::is_base_of_v<Combiner, F>)
  Function(F function, Location where = Here::current())
      : body_([function](detail::Values values, Location at) mutable {
          return Operand(detail::call_with(function, values, at), at).value;
        }),
        where_(where), captures_(!std::is_empty_v<F> && !std::is_pointer_v<F>) {
    if constexpr (std::is_pointer_v<F>)
      identity_ = reinterpret_cast<std::intptr_t>(function);
    else
      identity_ = reinterpret_cast<std::intptr_t>(&detail::function_tag<F>);
  }
  Function(Combine known);
  Function(const Combiner &combiner);
  Function(const detail::FixedCombiner &combiner);
  /// For a front end. All bodies with one `identity` must trace alike; see `new_identity`.
  Function(Body body, std::int64_t identity, std::vector<Lazy> extras);

  /// One that no function has had.
  static std::int64_t new_identity();

  /// `values` end with those of the extra arguments.
  Value operator()(detail::Values values) const { return body_(values, where_); }
  /// Which code this is, apart from what it captures.
  std::int64_t identity() const { return identity_; }
  bool captures() const { return captures_; }
  const std::optional<Combine> &known() const { return known_; }
  bool is_declared_commutative() const { return commutative_; }
  const std::vector<Lazy> &extras() const { return extras_; }

private:
  template <class... T> friend Function with(Function function, T &&...extras);
  void add_extra(Lazy extra);

  Body body_;
  Location where_;
  std::int64_t identity_ = 0;
  bool captures_ = false;
  bool commutative_ = false;
  std::optional<Combine> known_;
  std::vector<Lazy> extras_;
};

/// `function` gets `extras` whole, after its other parameters. They are run-time values, so nothing need be captured.
template <class... T> Function with(Function function, T &&...extras) {
  (function.add_extra(Lazy(std::forward<T>(extras))), ...);
  return function;
}

/// Like the general `commutative`, but an algorithm can still see that the lambda captures nothing.
template <class F>
  requires std::is_empty_v<F>
detail::FixedCombiner commutative(F function, Location where = Here::current()) {
  return {commutative(Combiner(function, where)), &detail::function_tag<F>};
}

namespace detail {

template <class... T> std::vector<Lazy> lazies(T &&...data) {
  std::vector<Lazy> all;
  all.reserve(sizeof...(T));
  (all.emplace_back(std::forward<T>(data)), ...);
  return all;
}

template <class F, class... T> Lazy operation(F function, T &&...operands) {
  std::vector<Lazy> all = lazies(std::forward<T>(operands)...);
  for (Lazy &each : all)
    each.weaken();
  return {Function(function, {}), std::move(all), true};
}

RAVEL_API void store(const Lazy &from, const Argument &to);

} // namespace detail

/// `function(a[i], b[i], ...)` for each item, with NumPy's broadcasting. The item of a list of lists is a row.
template <class... T> Lazy map(Function function, T &&...arrays) {
  return {std::move(function), detail::lazies(std::forward<T>(arrays)...), false};
}

/// The same for the items of the innermost lists. An array with fewer levels gives one value to a whole row.
template <class... T> Lazy map_items(Function function, T &&...arrays) {
  return {std::move(function), detail::lazies(std::forward<T>(arrays)...), true};
}

/// Computes `from` into existing memory, which `from` may read. It is broadcast to the shape of `to`.
template <std::same_as<Lazy> T> void copy(const T &from, const Argument &to) { detail::store(from, to); }

// Operators and functions go item by item, as `map_items` does. Numbers in them are weak, like literals.

#define RAVEL_UNARY(name, formula)                                                                                     \
  template <detail::ArrayOrLazy X> Lazy name(X &&items) {                                                              \
    return detail::operation([](const Value &x) { return formula; }, std::forward<X>(items));                          \
  }
#define RAVEL_BINARY(name, formula, allowed)                                                                           \
  template <class A, class B>                                                                                          \
    requires detail::LazyPair<A, B> && (allowed)                                                                       \
  Lazy name(A &&left, B &&right) {                                                                                     \
    return detail::operation([](const Value &a, const Value &b) { return formula; }, std::forward<A>(left),            \
                             std::forward<B>(right));                                                                  \
  }
#define RAVEL_UNARY_FUNCTION(name) RAVEL_UNARY(name, name(x))
#define RAVEL_BINARY_FUNCTION(name) RAVEL_BINARY(name, name(a, b), true)
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define RAVEL_OPERATOR(symbol) RAVEL_BINARY(operator symbol, a symbol b, true)

// clang-format off
RAVEL_OPERATOR(+) RAVEL_OPERATOR(-) RAVEL_OPERATOR(*) RAVEL_OPERATOR(/) RAVEL_OPERATOR(%)
RAVEL_OPERATOR(&) RAVEL_OPERATOR(|) RAVEL_OPERATOR(^)
RAVEL_OPERATOR(==) RAVEL_OPERATOR(!=) RAVEL_OPERATOR(<) RAVEL_OPERATOR(<=) RAVEL_OPERATOR(>) RAVEL_OPERATOR(>=)
// A stream on the left is not data.
RAVEL_BINARY(operator<<, a << b, detail::ArrayOrLazy<A> || detail::Number<std::remove_cvref_t<A>>)
RAVEL_BINARY(operator>>, a >> b, detail::ArrayOrLazy<A> || detail::Number<std::remove_cvref_t<A>>)
RAVEL_UNARY(operator-, -x) RAVEL_UNARY(operator~, ~x) RAVEL_UNARY(operator!, !x)

RAVEL_BINARY_FUNCTION(min) RAVEL_BINARY_FUNCTION(max) RAVEL_BINARY_FUNCTION(fmin) RAVEL_BINARY_FUNCTION(fmax)
RAVEL_BINARY_FUNCTION(floor_div) RAVEL_BINARY_FUNCTION(mod) RAVEL_BINARY_FUNCTION(pow) RAVEL_BINARY_FUNCTION(atan2)
RAVEL_BINARY_FUNCTION(copysign) RAVEL_BINARY_FUNCTION(complex)
RAVEL_UNARY_FUNCTION(abs) RAVEL_UNARY_FUNCTION(isnan) RAVEL_UNARY_FUNCTION(floor) RAVEL_UNARY_FUNCTION(ceil)
RAVEL_UNARY_FUNCTION(trunc) RAVEL_UNARY_FUNCTION(round) RAVEL_UNARY_FUNCTION(sqrt) RAVEL_UNARY_FUNCTION(rsqrt)
RAVEL_UNARY_FUNCTION(exp) RAVEL_UNARY_FUNCTION(exp2) RAVEL_UNARY_FUNCTION(expm1) RAVEL_UNARY_FUNCTION(log)
RAVEL_UNARY_FUNCTION(log2) RAVEL_UNARY_FUNCTION(log10) RAVEL_UNARY_FUNCTION(log1p) RAVEL_UNARY_FUNCTION(sin)
RAVEL_UNARY_FUNCTION(cos) RAVEL_UNARY_FUNCTION(tan) RAVEL_UNARY_FUNCTION(asin) RAVEL_UNARY_FUNCTION(acos)
RAVEL_UNARY_FUNCTION(atan) RAVEL_UNARY_FUNCTION(sinh) RAVEL_UNARY_FUNCTION(cosh) RAVEL_UNARY_FUNCTION(tanh)
RAVEL_UNARY_FUNCTION(erf) RAVEL_UNARY_FUNCTION(real) RAVEL_UNARY_FUNCTION(imag) RAVEL_UNARY_FUNCTION(conj)
RAVEL_UNARY_FUNCTION(arg) RAVEL_UNARY_FUNCTION(popcount)

#undef RAVEL_OPERATOR
#undef RAVEL_BINARY_FUNCTION
#undef RAVEL_UNARY_FUNCTION
#undef RAVEL_BINARY
#undef RAVEL_UNARY

template <class T, detail::ArrayOrLazy X> Lazy cast(X &&items) {
  return detail::operation([](const Value &x) { return cast<T>(x); }, std::forward<X>(items));
}
// clang-format on

template <detail::ArrayOrLazy C, detail::LazyData A, detail::LazyData B>
Lazy select(C &&condition, A &&if_true, B &&if_false) {
  return detail::operation([](const Value &c, const Value &a, const Value &b) { return select(c, a, b); },
                           std::forward<C>(condition), std::forward<A>(if_true), std::forward<B>(if_false));
}

template <detail::LazyData A, detail::LazyData B, detail::LazyData C>
  requires detail::LazyPair<A, B> || detail::ArrayOrLazy<C>
Lazy fma(A &&left, B &&right, C &&addend) {
  return detail::operation([](const Value &a, const Value &b, const Value &c) { return fma(a, b, c); },
                           std::forward<A>(left), std::forward<B>(right), std::forward<C>(addend));
}

} // namespace ravel
