#pragma once

// The handles that a kernel body computes with. They are valid only while that body is being traced.

#include <ravel/detail/reflect.h>
#include <ravel/error.h>
#include <ravel/type.h>

#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ravel {

class Key;
class Operand;
class Place;
class Value;

namespace detail {

struct Handle {
  std::uint32_t trace = 0;
  std::uint32_t term = 0;
};

/// `bits` holds a double for floats, and the extended value for integers.
RAVEL_API Handle literal(Scalar type, std::int64_t bits, Location where);

template <Number T> Handle literal(T number, Location where) {
  if constexpr (FloatNumber<T>)
    return literal(scalar_of<T>(), std::bit_cast<std::int64_t>(static_cast<double>(number)), where);
  else
    return literal(scalar_of<T>(), static_cast<std::int64_t>(number), where);
}

RAVEL_API Handle complex_literal(Scalar part, double re, double im, Location where);

template <ComplexNumber T> Handle literal(const T &number, Location where) {
  return complex_literal(scalar_of<typename T::value_type>(), number.real(), number.imag(), where);
}

template <class T>
concept Literal = Number<T> || ComplexNumber<T>;

template <class...> constexpr bool never = false;

} // namespace detail

/// What `Value`, `Place` and `Var` have in common.
class RAVEL_API Traced {
public:
  /// A field by name, or an element or tuple member by index. An N-d array takes one index at a time.
  Place operator[](const Key &key) const;
  /// `grid(i, j)` is `grid[i][j]`.
  template <class... Rest> Place operator()(const Key &first, const Rest &...rest) const;
  /// The extent of the first axis, as i64.
  Value size(Location where = Here::current()) const;
  Value extent(int axis, Location where = Here::current()) const;
  Type type() const;

  template <class T = void> explicit operator bool() const {
    static_assert(detail::never<T>, "a traced condition has no value until the kernel runs: use "
                                    "ravel::if_(condition, [&] { ... }), ravel::while_ or ravel::select");
    return false;
  }

  detail::Handle handle() const { return handle_; }

protected:
  explicit Traced(detail::Handle handle) : handle_(handle) {}
  detail::Handle release() { return std::exchange(handle_, {}); }

private:
  detail::Handle handle_;
};

/// An immutable value. Made from a place, it is a snapshot of the plain fields; lists stay views.
class RAVEL_API Value : public Traced {
public:
  explicit Value(detail::Handle handle) : Traced(handle) {}
  Value(const Place &place, Location where = Here::current());
  template <detail::Literal T>
  Value(T number, Location where = Here::current()) : Traced(detail::literal(number, where)) {}
  Value(const Value &) = default;
  /// Use a `Var`: rebinding a `Value` inside a traced loop would silently lose the update.
  Value &operator=(const Value &) = delete;

  /// The value of an integer or bool that is known while tracing, such as a `ravel::constant` argument.
  std::optional<std::int64_t> known() const;
};

/// A value together with the line that uses it. Parameters of this type take a `Value`, `Place`, `Var` or number.
class Operand {
public:
  Operand(const Value &given, Location at = Here::current()) : value(given), where(at) {}
  Operand(const Place &place, Location at = Here::current()) : value(place, at), where(at) {}
  template <detail::Literal T> Operand(T number, Location at = Here::current()) : value(number, at), where(at) {}

  Value value;
  Location where;
};

/// What stands between `[` and `]`.
class Key {
public:
  Key(const char *field, Location at = Here::current()) : name(field), where(at) {}
  Key(std::string_view field, Location at = Here::current()) : name(field), where(at) {}
  Key(const std::string &field, Location at = Here::current()) : name(field), where(at) {}
  template <class T>
    requires detail::Number<T> || std::is_base_of_v<Traced, T>
  Key(const T &position, Location at = Here::current()) : index(Operand(position, at).value), where(at) {}

  std::string_view name;
  std::optional<Value> index;
  Location where;
};

/// Somewhere that can be read and assigned to: an element, a field, or a part of a `Var`.
/// Inside a parallel loop, a compound assignment is atomic unless the place is the iteration's own.
class RAVEL_API Place : public Traced {
public:
  Place(detail::Handle handle, Location where) : Traced(handle), where_(where) {}
  Place(const Place &) = default;
  /// Using `other` afterwards is an error; as a second name for this place it would make `std::swap` lose a value.
  Place(Place &&other) noexcept : Traced(other.release()), where_(other.where_) {}

  // NOLINTBEGIN(misc-unconventional-assign-operator): assignment is a statement, and the handle itself never changes
  void operator=(const Operand &value) const;
  void operator=(const Place &other) const;
  // NOLINTEND(misc-unconventional-assign-operator)
  void operator+=(const Operand &value) const;
  void operator-=(const Operand &value) const;
  void operator*=(const Operand &value) const;
  void operator/=(const Operand &value) const;
  void operator%=(const Operand &value) const;
  void operator&=(const Operand &value) const;
  void operator|=(const Operand &value) const;
  void operator^=(const Operand &value) const;
  void operator<<=(const Operand &value) const;
  void operator>>=(const Operand &value) const;

  Location where() const { return where_; }

private:
  Location where_;
};

/// A mutable local of any plain type. One started from a C++ number has that number's type. A copy is a new variable.
class RAVEL_API Var : public Place {
public:
  Var(const Value &initial, Location where = Here::current());
  Var(const Place &initial, Location where = Here::current()) : Var(Value(initial, where), where) {}
  Var(const Var &initial, Location where = Here::current()) : Var(Value(initial, where), where) {}
  template <detail::Literal T>
  Var(T initial, Location where = Here::current())
      : Var(detail::type_of(detail::host_layout<T>()), Operand(initial, where)) {}
  Var(Type type, const Operand &initial);
  Var(Var &&other) noexcept = default;

  // None of these is const, so that changing a copy that a lambda captured by value does not compile.
  void operator=(const Operand &value) { Place::operator=(value); }
  void operator=(const Place &other) { Place::operator=(other); }
  /// Not by const reference, which a `Value` would convert to as readily as to an `Operand`.
  void operator=(Var &other) { Place::operator=(other); }
  void operator+=(const Operand &value) { Place::operator+=(value); }
  void operator-=(const Operand &value) { Place::operator-=(value); }
  void operator*=(const Operand &value) { Place::operator*=(value); }
  void operator/=(const Operand &value) { Place::operator/=(value); }
  void operator%=(const Operand &value) { Place::operator%=(value); }
  void operator&=(const Operand &value) { Place::operator&=(value); }
  void operator|=(const Operand &value) { Place::operator|=(value); }
  void operator^=(const Operand &value) { Place::operator^=(value); }
  void operator<<=(const Operand &value) { Place::operator<<=(value); }
  void operator>>=(const Operand &value) { Place::operator>>=(value); }
  Place operator[](const Key &key) { return Place::operator[](key); }
  template <class... Rest> Place operator()(const Key &first, const Rest &...rest) {
    return Place::operator()(first, rest...);
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): hiding the writable one is the point
  Value operator[](const Key &key) const { return {Place::operator[](key), key.where}; }
  template <class... Rest> Value operator()(const Key &first, const Rest &...rest) const {
    return {Place::operator()(first, rest...), first.where};
  }
};

template <class... Rest> Place Traced::operator()(const Key &first, const Rest &...rest) const {
  if constexpr (sizeof...(Rest) == 0)
    return (*this)[first];
  else
    return [&](const auto &second, const auto &...others) {
      return (*this)[first](Key(second, first.where), others...);
    }(rest...);
}

struct NamedOperand {
  std::string name;
  Operand value;
};

/// `record({{"lo", a}, {"hi", b}})`
RAVEL_API Value record(const std::vector<NamedOperand> &fields, Location where = Here::current());
/// `tuple({a, b})`
RAVEL_API Value tuple(const std::vector<Operand> &members, Location where = Here::current());
/// `fixed_array({a, b, c})`, of the elements' common type.
RAVEL_API Value fixed_array(const std::vector<Operand> &elements, Location where = Here::current());
/// The zero of any plain type.
RAVEL_API Value zero(Type type, Location where = Here::current());
/// The names of a record's fields, or "0", "1" and so on for a tuple, in declared order. Empty for anything else.
RAVEL_API std::vector<std::string> fields(const Traced &value);

/// Converts every leaf to a scalar type, or field by field to another plain type.
RAVEL_API Value cast(Type type, const Operand &value);
template <class T> Value cast(const Operand &value) { return cast(detail::type_of(detail::host_layout<T>()), value); }

/// The same bits as another scalar type of their size.
RAVEL_API Value bit_cast(Type type, const Operand &value);

/// Exchanges the plain contents of two places or variables.
RAVEL_API void swap(const Place &a, const Place &b, Location where = Here::current());

/// The same place, with the promise that no other iteration touches it, so that its updates need not be atomic.
RAVEL_API Place unique(const Place &place);

// Each of these changes a place in one step, field by field, and gives the value that it had.
RAVEL_API Value atomic_add(const Place &place, const Operand &value);
RAVEL_API Value atomic_min(const Place &place, const Operand &value);
RAVEL_API Value atomic_max(const Place &place, const Operand &value);
RAVEL_API Value atomic_and(const Place &place, const Operand &value);
RAVEL_API Value atomic_or(const Place &place, const Operand &value);
RAVEL_API Value atomic_xor(const Place &place, const Operand &value);
RAVEL_API Value atomic_exchange(const Place &place, const Operand &value);
/// Stores `desired` in a scalar if that has the bits of `expected`.
RAVEL_API Value compare_and_swap(const Place &place, const Operand &expected, const Operand &desired);

} // namespace ravel
