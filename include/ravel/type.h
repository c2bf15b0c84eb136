#pragma once

#include <ravel/detail/export.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ravel {

enum class Scalar : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

enum class Kind : std::uint8_t { scalar, record, tuple, fixed_array, list, nd_array, option, opaque };

struct Field;

namespace detail {
struct TypeNode;
}

/// What a value is, apart from where it lives. Types are interned: they are cheap to copy and compare.
class RAVEL_API Type {
public:
  Type(Scalar scalar);
  /// `name` only shortens messages: records match by their fields' names.
  static Type record(std::vector<Field> fields, std::string name = {});
  static Type tuple(const std::vector<Type> &members);
  static Type fixed_array(Type element, std::int64_t length);
  static Type list(Type element);
  static Type nd_array(Type element, int rank);
  /// A value or null. It is laid out like a record of the fields `has_value`, a bool, and `value`.
  static Type option(Type value);
  /// `complex<f32>` or `complex<f64>`: a record of the fields `re` and `im` that has the arithmetic of complex numbers.
  static Type complex(Scalar part);
  /// The opaque leaf that holds text: `std::string`.
  static Type string();
  /// A leaf that is not a bitstype, with its C++ name and the reason.
  static Type opaque(std::string name, std::string reason);

  Kind kind() const;
  /// Of a scalar. Like `element` and `length`, it throws for any other kind.
  Scalar scalar() const;
  /// Of a fixed array, list or N-d array.
  Type element() const;
  /// Of a fixed array.
  std::int64_t length() const;
  /// The number of indices that reach an element; 0 if there are no elements.
  int rank() const;
  /// Of a record, or of a tuple, whose members are named "0", "1" and so on. Empty otherwise.
  std::span<const Field> fields() const;
  /// The position of a field, or -1.
  int find_field(std::string_view name) const;
  /// Why an opaque leaf is not a bitstype.
  const std::string &reason() const;
  /// Whether it holds no list, N-d array or opaque leaf at any depth.
  bool is_plain() const;
  bool is_complex() const;
  /// Such as `list<{x: f32, y: f32}>`.
  std::string text() const;

  bool operator==(const Type &) const = default;

  explicit Type(detail::TypeNode &&node);
  const detail::TypeNode &node() const { return *node_; }

private:
  const detail::TypeNode *node_;
};

struct Field {
  std::string name;
  Type type;
};

} // namespace ravel
