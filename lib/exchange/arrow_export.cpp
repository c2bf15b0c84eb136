#include "lib/exchange/arrow_export.h"

#include "lib/exchange/arrow_gather.h"
#include "lib/exchange/arrow_opaque.h"
#include "lib/exchange/arrow_types.h"
#include "lib/formats/encoding.h"
#include "lib/on_host.h"
#include "lib/presence.h"
#include "lib/views.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

/// Consecutive instances of a node.
struct Items {
  std::int64_t first;
  std::int64_t count;

  HostCursor operator[](std::int64_t i) const { return {0, first + i, 0}; }
};

struct Context {
  FunctionRef<Array(const Array &)> arrange;
  /// A field got 64-bit offsets, which earlier chunks then lack.
  bool has_widened = false;
};

/// An imported array as it is. Arrow C++ rejects an empty array of views that has an offset.
Outgoing passed_on(const ArrowArray &array, const std::shared_ptr<const void> &owner) {
  Outgoing same{array.length, array.null_count, array.length > 0 ? array.offset : 0, {}, {owner}};
  if (array.buffers)
    same.buffers.assign(array.buffers, array.buffers + array.n_buffers);
  for (std::int64_t i = 0; array.children && i < array.n_children; ++i)
    same.children.push_back(passed_on(*array.children[i], owner));
  same.has_dictionary = array.dictionary != nullptr;
  if (array.dictionary)
    same.children.push_back(passed_on(*array.dictionary, owner));
  return same;
}

void narrow(Outgoing &array, const ArrowField &field, const Items &items) {
  if (items.first == 0 && items.count == array.length)
    return;
  array.offset = items.count > 0 ? array.offset + items.first : 0;
  array.length = items.count;
  if (array.null_count != 0)
    array.null_count = field.form == ArrowForm::null || items.count == 0 ? items.count : -1;
}

class Exporter {
public:
  Exporter(const Array &array, Context &context) : array_(array), data_(array.data()), context_(context) {}

  /// All items of a contiguous array, in row-major order.
  Outgoing all(ArrowField &field) const {
    return of(data_.layout().element(), field, {data_.first(data_.layout(), data_.root()).item, array_.count()});
  }

private:
  Outgoing of(const LayoutNode &node, ArrowField &field, const Items &items) const {
    if (!can_read(node))
      return Exporter(context_.arrange(instances_at(array_, node, items[0], items.count)), context_).all(field);
    switch (node.type.kind()) {
    case Kind::scalar: return scalars(node, items);
    case Kind::opaque: return opaque(node, field, items);
    case Kind::option: return options(node, field, items);
    case Kind::fixed_array: return fixed_lists(node, field, items);
    case Kind::list:
    case Kind::nd_array: return lists(node, field, items);
    case Kind::record:
    case Kind::tuple: break;
    }
    Outgoing records{.length = items.count, .buffers = {nullptr}};
    for (std::size_t i = 0; i < node.children.size(); ++i)
      records.children.push_back(of(node.children[i], field.children[i], items));
    return records;
  }

  bool is_on_host(const Site &site) const { return &data_.space_of(site) == &host_memory(); }

  /// Borrowed memory could be gone before the consumer is done.
  bool is_kept_alive(const Site &site) const {
    return site.slot >= 0 && is_on_host(site) && array_.data().buffers[site.slot].owner;
  }

  bool is_column(const Site &site, std::int64_t stride) const {
    return is_kept_alive(site) && site.block == 0 && site.stride == stride;
  }

  static bool is_converted(const LayoutNode &leaf) {
    return (leaf.type == Scalar::boolean && !leaf.site.is_bit()) || leaf.type == Scalar::bf16;
  }

  /// Otherwise it is copied first, with all that is below it.
  bool can_read(const LayoutNode &node) const {
    const LayoutNode *first = node.children.data();
    switch (node.type.kind()) {
    case Kind::scalar:
      return is_converted(node) ? is_on_host(node.site)
                                : node.site.is_bit() || is_column(node.site, size_of(node.type.scalar()));
    case Kind::opaque: return true;
    case Kind::option: return is_kept_alive(first->site) && !node.engage;
    case Kind::fixed_array:
      return node.element_bytes == 0 || (first->type.kind() == Kind::scalar && !is_converted(*first) &&
                                         node.element_bytes == size_of(first->type.scalar()) &&
                                         is_column(first->site, node.element_bytes * node.type.length()));
    case Kind::list:
    case Kind::nd_array:
      return node.form == Extents::end_offset ? is_column(node.start.site, size_of(node.start.type))
                                              : node.owns_items && !node.pointer && is_kept_alive(node.start.site);
    case Kind::record:
    case Kind::tuple: break;
    }
    return node.children.empty() ||
           std::ranges::any_of(node.children, [&](const LayoutNode &child) { return can_read(child); });
  }

  bool shares_everything(const LayoutNode &node) const {
    if (node.is_leaf())
      return node.type.kind() == Kind::opaque ? node.is_encoded() : can_read(node) && !is_converted(node);
    return can_read(node) && node.type.kind() != Kind::nd_array &&
           (node.element_bytes != 0 ||
            std::ranges::all_of(node.children, [&](const LayoutNode &child) { return shares_everything(child); }));
  }

  void share(Outgoing &array, const Site &site, const HostCursor &at) const {
    array.owners.push_back(array_.data().buffers[site.slot].owner);
    array.buffers.push_back(pointer_at(data_.locate(site, at)));
  }

  void add_bits(Outgoing &array, const LayoutNode &leaf, const Items &items) const {
    if (array.offset == 0 && leaf.site.stride == 1 && leaf.site.block == 0 && !leaf.bits)
      pack_bits(pointer_at(data_.locate(leaf.site, items[0])), items.count,
                array.add_buffer(divide_up(items.count, 8)));
    else
      array.add_bits([&](std::int64_t i) { return data_.scalar_at(leaf, items[i]) != 0; });
  }

  Outgoing scalars(const LayoutNode &leaf, const Items &items) const {
    Outgoing array{.length = items.count, .buffers = {nullptr}};
    if (!is_converted(leaf)) {
      array.offset = leaf.site.is_bit() ? data_.bit(leaf.site, items[0]) : 0;
      share(array, leaf.site, items[0]);
    } else if (leaf.type == Scalar::boolean) {
      add_bits(array, leaf, items);
    } else {
      auto *floats = reinterpret_cast<float *>(array.add_buffer(items.count * size_of(Scalar::f32)));
      for (std::int64_t i = 0; i < items.count; ++i)
        floats[i] = static_cast<float>(float_value(Scalar::bf16, data_.scalar_at(leaf, items[i])));
    }
    return array;
  }

  /// Gives a string or a list 64-bit offsets if it needs them.
  void make_room(ArrowField &field, std::int64_t items) const {
    if (items <= INT32_MAX || (field.format != "u" && field.format != "+l"))
      return;
    field.set_format(field.format == "u" ? "U" : "+L");
    context_.has_widened = true;
  }

  Outgoing opaque(const LayoutNode &leaf, ArrowField &field, const Items &items) const {
    if (leaf.is_encoded())
      if (const auto &column = static_cast<const ArrowColumn &>(column_of(data_, leaf));
          column.field.format == field.format) {
        Outgoing array = passed_on(column.array, array_.data().buffers[leaf.site.slot].owner);
        narrow(array, field, {data_.entry(leaf.site, items[0]), items.count});
        return array;
      }
    return field.is_text() ? strings(leaf, field, items) : cells(leaf, field, items, [](std::int64_t) { return true; });
  }

  Outgoing strings(const LayoutNode &leaf, ArrowField &field, const Items &items) const {
    std::int64_t bytes = 0;
    for (std::int64_t i = 0; i < items.count; ++i) {
      const std::string_view text = text_at(data_, leaf, items[i]);
      if (valid_utf8_length(text) < text.size())
        refuse(field, Fault::type, fmt::format("\"{}\" is not UTF-8, as Arrow's strings must be", printable(text)),
               "convert it to UTF-8, or store it as a list of u8");
      bytes += std::ssize(text);
    }
    make_room(field, bytes);
    return array_of_bytes(field, items.count, [&](std::int64_t i) { return text_at(data_, leaf, items[i]); });
  }

  Outgoing cells(const LayoutNode &leaf, const ArrowField &field, const Items &items,
                 FunctionRef<bool(std::int64_t)> is_wanted) const {
    std::vector<ArrowEntry> entries(items.count);
    ArrowCell cell;
    for (std::int64_t i = 0; i < items.count; ++i)
      if (is_wanted(i)) {
        read_opaque(data_, leaf, items[i], &cell);
        entries[i] = cell.entry;
      }
    return gather(field, entries);
  }

  /// An option of an option is null if either is.
  Outgoing options(const LayoutNode &option, ArrowField &field, const Items &items) const {
    const LayoutNode *payload = &option;
    while (is_option(payload->type))
      payload = &payload->payload();
    const auto has_value = [&](std::int64_t i) {
      const LayoutNode *node = &option;
      while (node != payload && is_present(data_, *node, items[i]))
        node = &node->payload();
      return node == payload;
    };
    if (!field.has_validity())
      return cells(*payload, field, items, has_value);

    // One offset serves all of an array's buffers, so the values start as far back as the bitmap's byte does.
    // They came in together, so there are that many before them.
    const Site &site = option.presence().site;
    const bool may_share = site.is_bit() && payload == &option.payload() && items.count > 0;
    const std::int64_t back = may_share && !payload->is_encoded() ? data_.bit(site, items[0]) : 0;
    Outgoing array = of(*payload, field, {items.first - back, items.count + back});
    narrow(array, field, {back, items.count});

    const void *own = array.null_count != 0 ? array.buffers.front() : nullptr;
    const HostCursor start = items[-array.offset];
    if (may_share && data_.entry(site, start) >= 0 && data_.bit(site, start) == 0 &&
        (!own || address_of(own) == data_.locate(site, start))) {
      array.owners.push_back(array_.data().buffers[site.slot].owner);
      array.buffers.front() = pointer_at(data_.locate(site, start));
      array.null_count = -1;
      return array;
    }
    if (!own && payload == &option.payload())
      add_bits(array, option.presence(), items);
    else
      array.add_bits([&](std::int64_t i) { return has_value(i) && (!own || bit_at(own, array.offset + i)); });
    array.use_last_as_validity();
    return array;
  }

  Outgoing fixed_lists(const LayoutNode &node, ArrowField &field, const Items &items) const {
    const Items elements{items.first * node.type.length(), items.count * node.type.length()};
    Outgoing array{.length = items.count, .buffers = {nullptr}};
    if (node.element_bytes == 0)
      array.children.push_back(of(node.element(), field.children[0], elements));
    else
      share(array.children.emplace_back(Outgoing{.length = elements.count, .buffers = {nullptr}}), node.element().site,
            items[0]);
    return array;
  }

  Outgoing lists(const LayoutNode &node, ArrowField &field, const Items &rows) const {
    const auto offset_at = [&](std::int64_t row) -> std::int64_t {
      if (row < rows.count || rows.count == 0)
        return rows.count == 0 ? 0 : data_.read(node.start, rows[row]);
      return data_.read(node.start, rows[row - 1]) + data_.extent(node, rows[row - 1], 0);
    };
    // New offsets cost less than copying the items that come before a slice.
    const std::int64_t first = shares_everything(node.element()) ? 0 : offset_at(0);
    const Items items{first, offset_at(rows.count) - first};
    make_room(field, items.count);
    Outgoing array{.length = rows.count, .buffers = {nullptr}};
    if (node.form == Extents::end_offset && first == 0 && rows.count > 0 && field.scalar == node.start.type)
      share(array, node.start.site, rows[0]);
    else
      array.add_offsets(field, rows.count + 1, [&](std::int64_t row) { return offset_at(row) - first; });
    array.children.push_back(of(node.element(), field.children[0], items));
    return array;
  }

  const Array &array_;
  Data data_;
  Context &context_;
};

/// Each axis after the first is a fixed-size list.
Outgoing along(const Array &array, int axis, std::int64_t length, ArrowField &field, Context &context) {
  if (axis + 1 == array.type().rank())
    return Exporter(array, context).all(field);
  Outgoing rows{.length = length, .buffers = {nullptr}};
  rows.children.push_back(along(array, axis + 1, length * field.width, field.children[0], context));
  return rows;
}

} // namespace

Exported export_chunks(std::span<const Array> chunks, FunctionRef<Array(const Array &)> arrange) {
  Exported result{arrow_type_of(chunks), {}};
  for (Context context{arrange, true}; std::exchange(context.has_widened, false);) {
    result.chunks.clear();
    for (const Array &chunk : chunks) {
      expect_sound(Data(chunk.data()), has_gpu_buffers(chunk), "array");
      result.chunks.push_back(
          along(is_contiguous(chunk) ? chunk : arrange(chunk), 0, chunk.size(), result.field, context));
    }
  }
  return result;
}

} // namespace ravel::detail
