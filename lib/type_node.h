#pragma once

#include <ravel/detail/host_type.h>
#include <ravel/type.h>

#include <map>
#include <optional>

namespace ravel::detail {

constexpr int max_type_depth = 256;
constexpr int max_type_nodes = 1 << 20;
constexpr int max_rank = 32;
/// A layout keeps the path of each node, so a long name above many fields could fill the memory.
constexpr std::int64_t max_path_bytes = 1 << 27;

struct TypeNode {
  Kind kind = Kind::scalar;
  Scalar scalar = Scalar::boolean;
  std::string name{};
  std::string reason{};
  OpaqueObject object{};
  std::vector<Field> fields{};
  std::optional<Type> element{};
  std::int64_t length = 0;
  int rank = 0;

  // Derived from the above.
  std::map<std::string, int, std::less<>> positions{};
  int depth = 1;
  int nodes = 1;               ///< this one and all below it; a fixed array's element counts once
  std::int64_t path_bytes = 0; ///< of the field names in the paths to all of those
  bool has_sequence = false;
  bool has_opaque = false;
  bool is_complex = false;
};

/// Lists and N-d arrays: the types whose extents are known only at run time.
inline bool is_sequence(Type type) { return type.node().kind == Kind::list || type.node().kind == Kind::nd_array; }

inline bool is_option(Type type) { return type.node().kind == Kind::option; }
/// The `T` of an `option<T>`.
inline Type payload_of(Type option) { return option.fields().back().type; }
/// An option of something with lists or opaque leaves. While it is null, those may be garbage and must not be followed.
inline bool guards_payload(Type type) { return is_option(type) && !type.is_plain(); }

/// The `T` of a `complex<T>`.
inline Scalar part_of(Type complex) { return complex.fields().front().type.scalar(); }

/// The number of fields or elements of a record, tuple or fixed array, and otherwise -1.
inline std::int64_t part_count(Type type) {
  if (type.kind() == Kind::fixed_array)
    return type.length();
  return type.kind() == Kind::record || type.kind() == Kind::tuple ? std::ssize(type.fields()) : -1;
}

/// Whether they can be paired part by part: two records, or tuples and fixed arrays in any mix, of one size.
inline bool have_same_parts(Type a, Type b) {
  return part_count(a) >= 0 && part_count(a) == part_count(b) &&
         (a.kind() == Kind::record) == (b.kind() == Kind::record);
}

/// Scalars and plain records are copied into a launch; everything else is borrowed.
inline bool goes_by_value(Type type) { return !type.node().has_sequence && type.kind() != Kind::fixed_array; }

/// An opaque leaf that arrays know how to keep.
Type opaque_type(std::string name, std::string reason, const OpaqueObject &object);

} // namespace ravel::detail
