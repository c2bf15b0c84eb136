#pragma once

// What reflection records about a C++ type. The library turns it into a Type and a layout.

#include <ravel/type.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ravel::detail {

struct HostType;
struct LayoutNode;

/// Where a container keeps its pointer, or one extent or stride.
struct HostWord {
  enum class Source : std::uint8_t { constant, member, function };
  Source source = Source::constant;
  std::int64_t value = 0; ///< the constant, or the member's offset
  Scalar type = Scalar::i64;
  std::int64_t (*function)(const void *container) = nullptr;
};

struct HostField {
  const char *name;
  std::size_t offset;
  const HostType *type;
};

/// How an array keeps opaque leaves. The functions are null for a type that cannot be copied.
struct OpaqueObject {
  std::size_t size = 0;
  std::size_t alignment = 1;
  void (*construct)(void *) = nullptr;
  void (*assign)(void *to, const void *from) = nullptr;
  void (*destroy)(void *) = nullptr;
};

/// The items of a `std::vector<bool>` have no address.
struct BitAccess {
  bool (*get)(const void *container, std::int64_t index);
  void (*set)(void *container, std::int64_t index, bool value);
};

struct HostType {
  Kind kind = Kind::opaque;
  const char *signature = ""; ///< the compiler's name for a function template over this type
  std::size_t size = 0;
  bool is_const = false;
  bool is_complex = false;
  Scalar scalar = Scalar::i64;
  std::vector<HostField> fields;

  const HostType *element = nullptr;
  std::int64_t length = 0; ///< of a fixed array
  HostWord data;
  std::vector<HostWord> extents; ///< empty if an end pointer follows the data pointer, as in `std::vector`
  std::vector<HostWord> strides; ///< empty for row-major
  bool owns_items = false;
  void (*resize)(void *container, std::int64_t length) = nullptr;
  const BitAccess *bits = nullptr;

  void (*engage)(void *option, bool has_value) = nullptr; ///< null if the payload has no default constructor
  bool has_trivial_payload = false;                       ///< so setting an option's flag is all it takes

  const char *reason = ""; ///< of an opaque leaf
  OpaqueObject object;
};

RAVEL_API const LayoutNode &layout_of(const HostType &type);
RAVEL_API Type type_of(const LayoutNode &layout);

} // namespace ravel::detail
