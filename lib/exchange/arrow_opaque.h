#pragma once

// The opaque leaves that Arrow's other types become. Strings are `std::string`, and the rest are cells.

#include "lib/exchange/arrow_entries.h"
#include "lib/opaque_leaves.h"

namespace ravel::detail {

/// The object of such a leaf in an array that Ravel made. It points to an imported entry, and keeps that alive.
struct ArrowCell {
  std::shared_ptr<const void> owner;
  ArrowEntry entry;
};

/// An opaque field of an imported array.
class ArrowColumn final : public EncodedColumn {
public:
  /// `owner` holds the other two, and this.
  ArrowColumn(const ArrowField &its_field, const ArrowArray &its_array, std::weak_ptr<const void> owner)
      : field(its_field), array(its_array), owner_(std::move(owner)) {}

  void decode(std::int64_t entry, void *object) const override;
  std::string_view text(std::int64_t entry) const override;

  const ArrowField &field;
  const ArrowArray &array;

private:
  std::weak_ptr<const void> owner_;
};

Type opaque_type_for(const ArrowField &field);

/// The field, without metadata, that the type of a cell stands for. Null for any other type.
const ArrowField *field_of_cell(Type type);

} // namespace ravel::detail
