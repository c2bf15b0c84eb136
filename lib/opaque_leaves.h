#pragma once

// Reading opaque leaves, which are C++ objects in place or entries of a column in another library's format.

#include "lib/data.h"

namespace ravel::detail {

/// What the base of an encoded leaf points to. It is never written.
class EncodedColumn {
public:
  virtual ~EncodedColumn() = default;

  /// Assigns an entry to an object of the leaf's type.
  virtual void decode(std::int64_t entry, void *object) const = 0;
  /// Only for a column of strings.
  virtual std::string_view text(std::int64_t entry) const = 0;
};

inline const EncodedColumn &column_of(const Data &data, const LayoutNode &leaf) {
  return *static_cast<const EncodedColumn *>(pointer_at(data.slot(leaf.site.slot)));
}

/// Assigns an opaque leaf to an object of its type.
inline void read_opaque(const Data &data, const LayoutNode &leaf, const HostCursor &at, void *object) {
  if (leaf.is_encoded())
    column_of(data, leaf).decode(data.entry(leaf.site, at), object);
  else
    leaf.type.node().object.assign(object, pointer_at(data.locate(leaf.site, at)));
}

/// By name, since each shared library has its own `Type` for `std::string`.
inline bool is_string(Type type) { return type.kind() == Kind::opaque && type.text() == Type::string().text(); }

/// For a leaf that can be written.
inline std::string &string_at(const Data &data, const LayoutNode &leaf, const HostCursor &at) {
  return *static_cast<std::string *>(pointer_at(data.locate(leaf.site, at)));
}

inline std::string_view text_at(const Data &data, const LayoutNode &leaf, const HostCursor &at) {
  return leaf.is_encoded() ? column_of(data, leaf).text(data.entry(leaf.site, at)) : string_at(data, leaf, at);
}

} // namespace ravel::detail
