// Arrow's buffers as the slots of an array. Lengths and offsets go into slots too, so a layout depends only on the
// schema and on which fields hold nulls.

#include "lib/allocation.h"
#include "lib/diagnostics.h"
#include "lib/exchange/arrow_gather.h"
#include "lib/exchange/arrow_nulls.h"
#include "lib/exchange/arrow_opaque.h"
#include "lib/memo.h"

#include <fmt/format.h>

#include <algorithm>
#include <forward_list>

namespace ravel {

using namespace detail;

namespace {

struct ImportedLayout {
  const LayoutNode *root;
  int slot_count;
};

class LayoutMaker {
public:
  explicit LayoutMaker(const std::vector<bool> &has_nulls) : has_nulls_(has_nulls) {}

  ImportedLayout run(const ArrowField &field) {
    LayoutNode root = around(node_for(field), &Type::list);
    root.extents = {Word::in_slot(slots_++)};
    return {&intern(std::move(root)), slots_};
  }

private:
  template <class Wrap> static LayoutNode around(LayoutNode element, const Wrap &wrap) {
    LayoutNode node(wrap(element.type));
    node.children.push_back(std::move(element));
    return node;
  }

  static LayoutNode leaf(Type type, const Site &site) {
    LayoutNode node(type);
    node.site = site;
    node.read_only = node.immutable = true;
    return node;
  }

  LayoutNode bits() {
    const int slot = std::exchange(slots_, slots_ + 2);
    return leaf(Scalar::boolean, Site::of_bits(slot, slot + 1));
  }

  LayoutNode node_for(const ArrowField &field) {
    if (!has_nulls_[field.number])
      return values_of(field);
    LayoutNode option = around(values_of(field), &Type::option);
    option.children.insert(option.children.begin(), bits());
    return option;
  }

  LayoutNode values_of(const ArrowField &field) {
    switch (field.form) {
    case ArrowForm::boolean: return bits();
    case ArrowForm::number: return leaf(field.scalar, {.slot = slots_++, .stride = field.width});
    case ArrowForm::list: return list_of(field);
    case ArrowForm::fixed_list:
      return around(node_for(field.children[0]), [&](Type item) { return Type::fixed_array(item, field.width); });
    case ArrowForm::record: return record_of(field);
    default: return leaf(opaque_type_for(field), {.slot = slots_++, .skipped_slot = slots_++});
    }
  }

  LayoutNode list_of(const ArrowField &field) {
    LayoutNode list = around(node_for(field.children[0]), &Type::list);
    list.form = Extents::end_offset;
    list.start = list.end = {.source = Word::Source::stored,
                             .site = {.slot = slots_++, .stride = size_of(field.scalar)},
                             .type = field.scalar};
    list.end.site.offset = list.end.site.stride;
    list.item_count = Word::in_slot(slots_++);
    return list;
  }

  LayoutNode record_of(const ArrowField &field) {
    std::vector<LayoutNode> children;
    std::vector<Field> fields;
    fields.reserve(field.children.size());
    for (const ArrowField &child : field.children)
      fields.push_back({child.name, children.emplace_back(node_for(child)).type});
    LayoutNode record(Type::record(std::move(fields)));
    record.children = std::move(children);
    return record;
  }

  const std::vector<bool> &has_nulls_;
  int slots_ = 0;
};

struct Schema {
  explicit Schema(const ArrowSchema &given) : field_count(read_schema(given, root)) {}

  const ImportedLayout &layout(const std::vector<bool> &has_nulls) {
    return layouts.get(has_nulls, [&] { return LayoutMaker(has_nulls).run(root); });
  }

  ArrowField root;
  int field_count;
  Memo<std::vector<bool>, ImportedLayout> layouts;
};

/// Comparing a schema takes far less than reading it. Only a few are kept, since their metadata may never repeat.
std::shared_ptr<Schema> schema_for(const ArrowSchema &given) {
  thread_local std::array<std::shared_ptr<Schema>, 16> latest;
  auto found =
      std::ranges::find_if(latest, [&](const auto &known) { return known && is_same_schema(given, known->root); });
  if (found == latest.end())
    *--found = std::make_shared<Schema>(given);
  std::rotate(latest.begin(), found, found + 1);
  return latest.front();
}

/// What the buffers of one imported array share.
struct Imported {
  std::shared_ptr<Schema> schema;
  std::forward_list<ArrowColumn> columns;
  Held<ArrowArray> array;
};

/// Fills the slots of a layout.
class Binder {
public:
  Binder(const std::shared_ptr<Imported> &imported, const ImportedLayout &layout)
      : imported_(imported),
        data_{layout.root, std::vector<std::int64_t>(layout.slot_count), std::vector<Buffer>(layout.slot_count)} {}

  Array run() && {
    const ArrowArray &array = imported_->array.value;
    data_.slots[data_.layout->extents.front().value] = array.length;
    bind(data_.layout->element(), imported_->schema->root, {&array, 0});
    return as_array(std::move(data_));
  }

private:
  /// `first` is item 0 of the node.
  void bind(const LayoutNode &node, const ArrowField &field, ArrowEntry first) {
    const ArrowArray &array = *first.array;
    // The children of an empty array need not reach its offset.
    first.index = std::min(first.index, array.length);
    const std::int64_t count = array.length - first.index;
    if (is_option(node.type)) {
      bind_validity(node.presence(), field, first);
      return bind(node.payload(), field, first);
    }
    switch (field.form) {
    case ArrowForm::boolean: return bind_bits(node, field, array.buffers[1], first);
    case ArrowForm::number: return bind_words(node.site, field, first, count);
    case ArrowForm::list:
      bind_words(node.start.site, field, first, count + 1);
      data_.slots[node.item_count.value] = array.children[0]->length;
      return bind(node.element(), field.children[0], {array.children[0], 0});
    case ArrowForm::fixed_list:
      return bind(node.element(), field.children[0], {array.children[0], first.position() * field.width});
    case ArrowForm::record:
      for (std::size_t i = 0; i < node.children.size(); ++i)
        bind(node.children[i], field.children[i], first.member(i));
      return;
    default:
      set(node.site.slot, field,
          address_of(static_cast<const EncodedColumn *>(&imported_->columns.emplace_front(field, array, imported_))),
          0);
      data_.slots[node.site.skipped_slot] = first.index;
    }
  }

  void bind_words(const Site &site, const ArrowField &field, const ArrowEntry &first, std::int64_t count) {
    // An empty array may have no buffer, but a list always has an offset.
    alignas(buffer_alignment) static constexpr std::int64_t zero = 0;
    set(site.slot, field,
        first.array->length == 0 ? address_of(&zero)
                                 : address_of(first.array->buffers[1]) + first.position() * site.stride,
        count * site.stride);
  }

  static std::int64_t bitmap_bytes(const ArrowArray &array) { return divide_up(array.offset + array.length, 8); }

  void bind_bits(const LayoutNode &leaf, const ArrowField &field, const void *bits, const ArrowEntry &first) {
    set(leaf.site.slot, field, address_of(bits), bits ? bitmap_bytes(*first.array) : 0);
    data_.slots[leaf.site.skipped_slot] = first.position();
  }

  void bind_validity(const LayoutNode &leaf, const ArrowField &field, const ArrowEntry &first) {
    if (const void *bits = validity_of(field, *first.array); bits || first.array->length == 0)
      return bind_bits(leaf, field, bits, first);
    // Only another chunk has nulls here.
    const std::shared_ptr<void> ones = host_memory().allocate(bitmap_bytes(*first.array));
    std::memset(ones.get(), 0xff, bitmap_bytes(*first.array));
    bind_bits(leaf, field, ones.get(), first);
    data_.buffers[leaf.site.slot].owner = ones;
  }

  void set(int slot, const ArrowField &field, std::int64_t address, std::int64_t bytes) {
    data_.slots[slot] = address;
    Buffer &buffer = data_.buffers[slot];
    buffer.owner = imported_;
    buffer.bytes = bytes;
    buffer.label = {imported_->schema, &field};
  }

  const std::shared_ptr<Imported> &imported_;
  ArrayData data_;
};

/// Moves the arrays in, unless it throws before it comes to them.
template <class Visit>
void import_all(const ArrowSchema &given, std::span<ArrowArray *const> arrays, const Visit &add) {
  const std::shared_ptr<Schema> schema = schema_for(given);
  std::vector<bool> has_nulls(schema->field_count);
  for (const ArrowArray *array : arrays) {
    expect_well_formed(schema->root, *array);
    mark_nulls(schema->root, *array, has_nulls);
  }
  const ImportedLayout &layout = schema->layout(has_nulls);
  for (ArrowArray *array : arrays) {
    const auto imported = std::make_shared<Imported>();
    imported->schema = schema;
    imported->array.value = *array;
    imported->array.value.release = nullptr;
    add(Binder(imported, layout).run());
    imported->array.value.release = std::exchange(array->release, nullptr);
  }
}

void expect_success(ArrowArrayStream &stream, int code, std::string_view wanted) {
  if (code == 0)
    return;
  const char *message = stream.get_last_error ? stream.get_last_error(&stream) : nullptr;
  fail(code == ENOMEM ? Fault::out_of_memory : Fault::file,
       fmt::format("the Arrow stream failed to give {}: {}", wanted,
                   message ? message : std::generic_category().message(code)));
}

} // namespace

Array from_arrow(const ArrowSchema &schema, ArrowArray &array) {
  std::optional<Array> result;
  import_all(schema, std::array{&array}, [&](const Array &imported) { result = imported; });
  return *result;
}

std::vector<Array> from_arrow(ArrowArrayStream &stream) {
  if (!stream.release || !stream.get_schema || !stream.get_next)
    fail(Fault::bad_layout, stream.release ? "the Arrow stream lacks a callback" : "the Arrow stream was released");
  // What a call leaves in its result when it fails is nobody's to release.
  const auto receive = [&]<class Struct>(int (*call)(ArrowArrayStream *, Struct *), std::string_view wanted) {
    Struct received{};
    expect_success(stream, call(&stream, &received), wanted);
    Held<Struct> held;
    held.value = received;
    return held;
  };
  const Held<ArrowSchema> schema = receive(stream.get_schema, "its schema");
  const std::shared_ptr<Schema> checked = schema_for(schema.value);
  std::vector<Held<ArrowArray>> chunks;
  while (true) {
    Held<ArrowArray> chunk = receive(stream.get_next, fmt::format("chunk {}", chunks.size()));
    if (!chunk.value.release)
      break;
    chunks.push_back(std::move(chunk));
  }
  if (chunks.empty())
    hand_over(gather(checked->root, {}), chunks.emplace_back().value);

  std::vector<ArrowArray *> arrays(chunks.size());
  std::ranges::transform(chunks, arrays.begin(), [](Held<ArrowArray> &chunk) { return &chunk.value; });
  std::vector<Array> result;
  import_all(schema.value, arrays, [&](const Array &imported) { result.push_back(imported); });
  stream.release(&stream);
  return result;
}

} // namespace ravel
