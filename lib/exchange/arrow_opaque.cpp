#include "lib/exchange/arrow_opaque.h"

#include "lib/hidden_nulls.h"
#include "lib/memo.h"

#include <fmt/format.h>

namespace ravel::detail {
namespace {

constexpr OpaqueObject cell_object{
    .size = sizeof(ArrowCell),
    .alignment = alignof(ArrowCell),
    .construct = [](void *at) { ::new (at) ArrowCell(); },
    .assign = [](void *to, const void *from) { *static_cast<ArrowCell *>(to) = *static_cast<const ArrowCell *>(from); },
    .destroy = [](void *at) { std::destroy_at(static_cast<ArrowCell *>(at)); }};

/// Such as `decimal(10,2)`. Fields have the same text only if their entries are laid out alike and mean the same.
std::string text_of(const ArrowField &field) {
  std::string text(field.form == ArrowForm::byte_views && field.is_text() ? "string_view"
                   : field.format == "U"                                  ? "large_string"
                                                                          : field.word);
  if (const std::size_t colon = field.format.find(':'); colon != std::string::npos)
    text += fmt::format("({})", field.format.substr(colon + 1));
  if (field.form == ArrowForm::dictionary)
    return fmt::format("{}{}<{}, {}>", (field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 ? "ordered_" : "", text,
                       name_of(field.scalar), text_of(field.children.front()));
  for (const ArrowField &child : field.children)
    text += fmt::format("{}{:?}: {}", &child == field.children.data() ? "<" : ", ", child.name, text_of(child));
  return field.children.empty() ? text : text + ">";
}

/// Their nulls are not, or not all, in a bitmap of their own.
bool has_nulls_inside(ArrowForm form) {
  using enum ArrowForm;
  return form == null || form == sparse_union || form == dense_union || form == run_ends || form == dictionary;
}

/// What stands for all fields of the same text, which differ in these.
ArrowField generalized(ArrowField field) {
  field.metadata.clear();
  field.parent = nullptr;
  field.flags &= ~ARROW_FLAG_MAP_KEYS_SORTED;
  for (ArrowField &child : field.children)
    child = generalized(std::move(child));
  return field;
}

Memo<const TypeNode *, ArrowField> &cell_fields() {
  static auto *const known = new Memo<const TypeNode *, ArrowField>;
  return *known;
}

} // namespace

void ArrowColumn::decode(std::int64_t entry, void *object) const {
  if (field.is_text())
    *static_cast<std::string *>(object) = text(entry);
  else
    *static_cast<ArrowCell *>(object) = {owner_.lock(), {&array, entry}};
}

std::string_view ArrowColumn::text(std::int64_t entry) const {
  const ArrowEntry place{&array, entry};
  return place.is_valid(field) ? bytes_of(field, place) : std::string_view();
}

Type opaque_type_for(const ArrowField &field) {
  if (field.is_text())
    return Type::string();
  const std::string_view reason =
      has_nulls_inside(field.form) ? nulls_are_inside : "is an Arrow type that Ravel only carries along";
  const Type type = opaque_type("arrow::" + text_of(field), std::string(reason), cell_object);
  cell_fields().get(&type.node(), [&] { return generalized(field); });
  return type;
}

const ArrowField *field_of_cell(Type type) {
  if (type.node().object.assign != cell_object.assign)
    return nullptr;
  return &cell_fields().get(&type.node(), [] { return ArrowField(); });
}

} // namespace ravel::detail
