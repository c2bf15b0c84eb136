#include "lib/exchange/arrow_entries.h"

#include "lib/diagnostics.h"
#include "lib/views.h"

#include <fmt/format.h>

namespace ravel::detail {
namespace {

using enum ArrowForm;

/// More than any memory holds, and small enough to be multiplied by the size of a number.
constexpr std::int64_t most_entries = std::int64_t{1} << 56;

template <class... Parts>
[[noreturn]] void malformed(const ArrowField &field, fmt::format_string<Parts...> reason, Parts &&...parts) {
  refuse(field, Fault::bad_layout, fmt::format(reason, std::forward<Parts>(parts)...));
}

/// The least, for views.
int buffers_wanted(ArrowForm form) {
  switch (form) {
  case null:
  case run_ends: return 0;
  case fixed_list:
  case record:
  case sparse_union: return 1;
  case bytes:
  case byte_views:
  case list_view: return 3;
  default: return 2;
  }
}

void expect_sizes(const ArrowField &field, const ArrowArray &array) {
  if (array.length < 0 || array.offset < 0)
    malformed(field, "has the length {} and the offset {}, and neither may be negative", array.length, array.offset);
  if ((Wide{array.length} + array.offset) * std::max<std::int64_t>(field.width, 1) > most_entries)
    refuse(field, Fault::too_large,
           fmt::format("has the length {} and the offset {}, which no memory holds", array.length, array.offset));
  if (array.null_count < -1 || array.null_count > array.length)
    malformed(field, "has {} nulls among {}", array.null_count, counted(array.length, "item"));
}

void expect_buffers(const ArrowField &field, const ArrowArray &array) {
  const int wanted = buffers_wanted(field.form);
  const std::int64_t given = array.buffers ? array.n_buffers : 0;
  // Some libraries give the null type a validity buffer that means nothing.
  if (field.form == byte_views ? given < wanted : given != wanted && !(field.form == null && given == 1))
    malformed(field, "has {} buffers, but the format {:?} takes {}", given, field.format, wanted);
  if (array.length == 0)
    return;
  if (field.has_validity() && array.null_count > 0 && !array.buffers[0])
    malformed(field, "has {}, but no validity buffer", counted(array.null_count, "null"));
  // What strings point into may be empty, and so is checked when one is read.
  const int needed = field.form == bytes || field.form == byte_views ? 2
                     : field.form == fixed_bytes && field.width == 0 ? 1
                                                                     : wanted;
  for (int buffer = field.has_validity() ? 1 : 0; buffer < needed; ++buffer)
    if (!array.buffers[buffer])
      malformed(field, "has {}, but buffer {} is a null pointer", counted(array.length, "item"), buffer);
}

/// The items that a child needs whatever the buffers say.
std::int64_t items_reached(const ArrowField &field, const ArrowArray &array) {
  if (array.length == 0 || (field.form != fixed_list && field.form != record && field.form != sparse_union))
    return 0;
  return (array.offset + array.length) * (field.form == fixed_list ? field.width : 1);
}

std::string_view bytes_in(const ArrowField &field, const ArrowEntry &entry, const void *buffer, std::int64_t begin,
                          std::int64_t end, std::int64_t size) {
  expect_within(field, entry, begin, end, buffer ? size : 0);
  return {static_cast<const char *>(pointer_at(address_of(buffer) + begin)), static_cast<std::size_t>(end - begin)};
}

std::string_view viewed_bytes(const ArrowField &field, const ArrowEntry &entry, const char *place) {
  ByteView view{};
  std::memcpy(&view, place, sizeof view);
  if (view.length <= ByteView::most_inline)
    return bytes_in(field, entry, place + offsetof(ByteView, prefix), 0, view.length, ByteView::most_inline);
  // The buffers of bytes come after the views, and the last buffer has their sizes.
  const ArrowArray &array = *entry.array;
  const void *sizes = array.buffers[array.n_buffers - 1];
  if (view.buffer < 0 || view.buffer >= array.n_buffers - 3 || !sizes)
    malformed(field, "row {} is a view into buffer {}, which it does not have", entry.index, view.buffer);
  return bytes_in(field, entry, array.buffers[2 + view.buffer], view.offset, std::int64_t{view.offset} + view.length,
                  load_word(address_of(sizes) + 8 * std::int64_t{view.buffer}, Scalar::i64));
}

} // namespace

void expect_well_formed(const ArrowField &field, const ArrowArray &array) {
  if (!array.release)
    malformed(field, "has an array that was released");
  expect_sizes(field, array);
  expect_buffers(field, array);
  const bool has_dictionary = field.form == dictionary;
  if (has_dictionary != (array.dictionary != nullptr))
    malformed(field, "has a dictionary only in its {}", has_dictionary ? "schema" : "array");
  const std::int64_t given = array.children ? array.n_children : 0;
  if (const std::int64_t wanted = has_dictionary ? 0 : std::ssize(field.children); given != wanted)
    malformed(field, "has an array with {} children, but a schema with {}", given, wanted);
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    const ArrowArray *child = has_dictionary ? array.dictionary : array.children[i];
    if (!child)
      malformed(field.children[i], "has a null pointer for an array");
    expect_well_formed(field.children[i], *child);
    if (const std::int64_t needed = items_reached(field, array); child->length < needed)
      refuse(field.children[i], Fault::unequal_length,
             fmt::format("has {}, but {} needs {}", counted(child->length, "item"), field.path, needed));
  }
}

bool is_bytes(const ArrowField &field) {
  return field.form == number || field.form == fixed_bytes || field.form == bytes || field.form == byte_views;
}

std::string_view bytes_of(const ArrowField &field, const ArrowEntry &entry) {
  const ArrowArray &array = *entry.array;
  if (field.form == bytes)
    return bytes_in(field, entry, array.buffers[2], entry.word(1, field.scalar), entry.word(1, field.scalar, 1),
                    ArrowEntry{&array, array.length}.word(1, field.scalar));
  const auto *place = static_cast<const char *>(array.buffers[1]) + entry.position() * field.width;
  return field.form == byte_views ? viewed_bytes(field, entry, place) : std::string_view(place, field.width);
}

void expect_within(const ArrowField &field, const ArrowEntry &entry, std::int64_t begin, std::int64_t end,
                   std::int64_t items) {
  if (begin < 0 || end < begin || end > items)
    throw Error(bad_offsets(field.path, entry.index, begin, end, items));
}

} // namespace ravel::detail
