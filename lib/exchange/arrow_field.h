#pragma once

// An Arrow schema that has been checked and copied.

#include "lib/scalar.h"

#include <ravel/arrow.h>

namespace ravel::detail {

/// How Arrow lays out a type's buffers and children.
enum class ArrowForm : std::uint8_t {
  null,
  boolean,
  number,      ///< dates, times and durations too
  fixed_bytes, ///< decimals and most intervals too
  bytes,       ///< between offsets
  byte_views,
  list, ///< maps too
  list_view,
  fixed_list,
  record,
  sparse_union,
  dense_union,
  run_ends,
  dictionary,
};

struct ArrowField {
  std::string format{};
  std::string name{};
  std::string metadata{}; ///< as the interface encodes it
  std::int64_t flags = ARROW_FLAG_NULLABLE;
  /// A dictionary's values count as its one child.
  std::vector<ArrowField> children{};
  std::string path{}; ///< for messages

  // What the format says.
  ArrowForm form = ArrowForm::null;
  Scalar scalar = Scalar::i32; ///< of numbers, offsets or a dictionary's indices
  std::int64_t width = 0;      ///< the bytes of an entry of one size, or the items of a fixed-size list
  std::vector<std::int8_t> type_ids{};
  std::string_view word{}; ///< what people call it

  // Set by `read_schema`.
  const ArrowField *parent = nullptr;
  int number = 0; ///< in preorder

  /// Sets `format` and what follows from it.
  void set_format(std::string_view text);

  bool is_text() const { return word == "string"; }
  /// Whether its first buffer says which entries are null.
  bool has_validity() const;
  /// Whether kernels cannot use it. Nothing below such a field is a node of a layout.
  bool is_opaque() const;
};

[[noreturn]] void refuse(const ArrowField &field, Fault fault, std::string reason, std::string advice = {});

/// Fills `root`, which must then stay where it is, and gives the number of fields.
int read_schema(const ArrowSchema &schema, ArrowField &root);

/// Whether reading `schema` would give `field`. It is safe on a schema that has not been checked.
bool is_same_schema(const ArrowSchema &schema, const ArrowField &field);

/// A number that is no date or time, if Arrow has one of that type.
const char *format_of(Scalar type);

} // namespace ravel::detail
