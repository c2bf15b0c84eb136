#pragma once

// Checking and reading an array that another library made.

#include "lib/bitmap.h"
#include "lib/exchange/arrow_field.h"

namespace ravel::detail {

/// Throws unless counts, lengths and pointers fit the schema, at every depth. It walks no buffer.
void expect_well_formed(const ArrowField &field, const ArrowArray &array);

/// Null if no entry is null.
inline const void *validity_of(const ArrowField &field, const ArrowArray &array) {
  return array.null_count != 0 && field.has_validity() ? array.buffers[0] : nullptr;
}

/// One entry of a well-formed array, or with no array a null.
struct ArrowEntry {
  const ArrowArray *array = nullptr;
  std::int64_t index = 0; ///< not counting the array's offset

  /// In its buffers.
  std::int64_t position() const { return array->offset + index; }
  bool is_valid(const ArrowField &field) const {
    return array && (!validity_of(field, *array) || bit_at(array->buffers[0], position()));
  }
  /// Its own integer in a buffer of them, or one further on.
  std::int64_t word(int buffer, Scalar type, std::int64_t further = 0) const {
    return load_word(address_of(array->buffers[buffer]) + (position() + further) * size_of(type), type);
  }
  /// The entry of a child of a struct or a sparse union that goes with it.
  ArrowEntry member(std::size_t child) const { return array ? ArrowEntry{array->children[child], position()} : *this; }

  bool operator==(const ArrowEntry &) const = default;
};

/// Whether `bytes_of` serves it.
bool is_bytes(const ArrowField &field);
/// Those of a valid entry. It throws if they lie outside the array.
std::string_view bytes_of(const ArrowField &field, const ArrowEntry &entry);

/// Throws unless the entry's items from `begin` up to `end` lie among `items`.
void expect_within(const ArrowField &field, const ArrowEntry &entry, std::int64_t begin, std::int64_t end,
                   std::int64_t items);

/// One entry of the second buffer of a string view or a binary view.
struct ByteView {
  static constexpr int most_inline = 12;

  std::int32_t length;
  // These hold the bytes themselves, if they fit.
  char prefix[4];
  std::int32_t buffer;
  std::int32_t offset;
};

} // namespace ravel::detail
