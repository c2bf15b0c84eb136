#include "unittests/differential/placed_argument.h"

#include "lib/allocation.h"

namespace ravel::differential {
namespace {

using namespace detail;
using Form = Storage::Form;

constexpr std::int64_t word_bytes = 8;

/// Lays types out as a C++ compiler does. A list is a `std::vector`, and an N-d array a `View`.
struct StructRule {
  bool is_packed;

  std::int64_t alignment(Type type) const {
    if (is_packed || is_sequence(type))
      return is_packed ? 1 : word_bytes;
    std::int64_t result = type.kind() == Kind::scalar ? size_of(type.scalar())
                          : type.rank() > 0           ? alignment(type.element())
                                                      : 1;
    for (const Field &field : type.fields())
      result = std::max(result, alignment(field.type));
    return result;
  }

  std::int64_t size(Type type) const {
    if (type.rank() > 0)
      return is_sequence(type) ? (1 + 2 * type.rank()) * word_bytes : type.length() * size(type.element());
    std::int64_t end = type.kind() == Kind::scalar ? size_of(type.scalar()) : 0;
    for (const Field &field : type.fields())
      end = round_up(end, alignment(field.type)) + size(field.type);
    return round_up(end, alignment(type));
  }

  LayoutNode place(Type type, Site site) const {
    LayoutNode node(type);
    if (type.kind() == Kind::scalar || is_sequence(type))
      node.site = site;
    if (type.rank() > 0) {
      node.element_bytes = size(type.element());
      node.children.push_back(place(type.element(), is_sequence(type) ? Site{.stride = node.element_bytes} : site));
    }
    if (is_sequence(type))
      place_words(node);
    std::int64_t end = 0;
    for (const Field &field : type.fields()) {
      end = round_up(end, alignment(field.type));
      node.children.push_back(place(field.type, {.offset = site.offset + end, .stride = site.stride}));
      end += size(field.type);
    }
    return node;
  }

  static void place_words(LayoutNode &sequence) {
    const auto word = [&](int position) {
      return Word{.source = Word::Source::stored,
                  .site = {.offset = sequence.site.offset + position * word_bytes, .stride = sequence.site.stride}};
    };
    sequence.pointer = word(0);
    if (sequence.type.kind() == Kind::list) {
      sequence.form = Extents::end_pointer;
      sequence.end = word(1);
      sequence.owns_items = true;
    } else {
      sequence.extents = {word(1), word(2)};
      sequence.strides = {word(3), word(4)};
    }
  }
};

/// Visits each node before those inside it.
template <class Visit>
void walk(const Data &data, const LayoutNode &node, const HostCursor &at, const Datum &datum, const Visit &visit) {
  visit(node, at, datum);
  auto part = datum.parts.begin();
  if (node.type.rank() > 0)
    data.for_each_element(node, at, [&](const HostCursor &item) { walk(data, node.element(), item, *part++, visit); });
  else
    for (const LayoutNode &child : node.children)
      walk(data, child, at, *part++, visit);
}

void count_rows(const LayoutNode &node, const Datum &datum, Census &census) {
  if (is_sequence(node.type)) {
    census[node.number].extents.push_back(datum.shape.front());
    census[node.number].items += datum.shape.front();
  }
  for (std::size_t i = 0; i < datum.parts.size() && !node.type.is_plain(); ++i)
    count_rows(node.children[node.type.rank() > 0 ? 0 : i], datum.parts[i], census);
}

/// Of the array that an argument of that shape is a view of.
std::vector<std::int64_t> whole_shape(std::vector<std::int64_t> shape, const Storage &storage) {
  if (storage.is_transposed)
    std::swap(shape[0], shape[1]);
  shape.back() = storage.skipped + (shape.back() == 0 ? 0 : (shape.back() - 1) * std::abs(storage.step) + 1);
  return shape;
}

Layout rule_of(const Storage &storage) {
  const auto choose = [block = storage.block](std::string_view path, Type) {
    const std::size_t pick = path == "[]" ? 0 : (path.size() + path.back() + block) % 3;
    return pick == 0 ? Layout::soa() : pick == 1 ? Layout::aos() : Layout::aosoa(block);
  };
  const Layout rule = storage.form == Form::soa     ? Layout::soa()
                      : storage.form == Form::aos   ? Layout::aos()
                      : storage.form == Form::aosoa ? Layout::aosoa(storage.block)
                                                    : Layout::mixed(choose);
  return storage.has_32_bit_offsets ? rule.with_32_bit_offsets() : rule;
}

} // namespace

PlacedArgument::PlacedArgument(const Parameter &parameter, test::GuardedMemory &memory)
    : storage_(parameter.storage), is_constant_(parameter.is_constant) {
  storage_.form >= Form::structs ? place_structs(parameter, memory) : place_array(parameter, memory);
  for_each_leaf(parameter.datum, [](const LayoutNode &leaf, std::int64_t address, const Datum &datum) {
    store_word(address, leaf.type.scalar(), static_cast<std::int64_t>(datum.bits));
  });
}

void PlacedArgument::place_structs(const Parameter &parameter, test::GuardedMemory &memory) {
  const StructRule rule{storage_.form == Form::packed_structs};
  struct_layout_ = &intern(rule.place(parameter.type, {}));
  object_ = memory.allocate(rule.size(parameter.type));
  const Data data(argument());
  walk(data, data.layout(), data.root(), parameter.datum,
       [&](const LayoutNode &node, const HostCursor &at, const Datum &datum) {
         const auto set_words = [&](std::initializer_list<std::int64_t> words) {
           std::memcpy(pointer_at(data.locate(node.site, at)), words.begin(), words.size() * word_bytes);
         };
         if (node.type.kind() == Kind::list) {
           const std::int64_t bytes = datum.shape[0] * node.element_bytes;
           const std::int64_t first = bytes == 0 ? 0 : memory.allocate(bytes);
           set_words({first, first + bytes, first + bytes});
         } else if (node.type.kind() == Kind::nd_array) {
           const std::vector<std::int64_t> whole = whole_shape(datum.shape, storage_);
           const std::int64_t items = memory.allocate(whole[0] * whole[1] * node.element_bytes);
           const std::int64_t first =
               items + (storage_.step < 0 ? whole[1] - 1 : storage_.skipped) * node.element_bytes;
           set_words({first, datum.shape[0], datum.shape[1], storage_.is_transposed ? storage_.step : whole[1],
                      storage_.is_transposed ? whole[1] : storage_.step});
         }
       });
}

void PlacedArgument::place_array(const Parameter &parameter, test::GuardedMemory &memory) {
  const Plan plan = plan_layout(parameter.type, rule_of(storage_));
  Census census = census_of_shape(plan, whole_shape(parameter.datum.shape, storage_));
  for (std::int64_t item = 0; item < storage_.skipped; ++item)
    count_rows(plan.layout->element(), zero_datum(parameter.type.element()), census);
  for (const Datum &item : parameter.datum.parts)
    count_rows(plan.layout->element(), item, census);

  ArrayData array{plan.layout, std::vector<std::int64_t>(plan.slot_count), std::vector<Buffer>(plan.slot_count)};
  for (const BufferPlan &buffer : plan.buffers) {
    array.buffers[buffer.slot].bytes = buffer_bytes(buffer, census);
    array.slots[buffer.slot] = memory.allocate(array.buffers[buffer.slot].bytes);
  }
  write_structure(plan, census, array.slots);
  whole_ = as_array(std::move(array));
  view_ = view_of(*whole_);
}

Array PlacedArgument::view_of(Array whole) const {
  if (storage_.skipped > 0 || storage_.step != 1)
    whole = whole.slice(Slice{.begin = storage_.skipped, .step = storage_.step}, whole.type().rank() - 1);
  return storage_.is_transposed ? whole.transpose() : whole;
}

Argument PlacedArgument::argument() const {
  int placeholder = 0;
  const Argument writable(placeholder);
  if (const std::optional<Array> &array = view_on_gpu_ ? view_on_gpu_ : view_)
    return writable.redirected(array->layout_tree(), nullptr, &array->data());
  return writable.redirected(*struct_layout_, pointer_at(object_), nullptr).as_constant(is_constant_);
}

void PlacedArgument::upload(const Device &device) {
  if (!whole_)
    return;
  whole_on_gpu_ = as_array(move_array(whole_->data(), device.stream()));
  view_on_gpu_ = view_of(*whole_on_gpu_);
}

void PlacedArgument::download() const {
  if (!whole_on_gpu_)
    return;
  const ArrayData &from = whole_on_gpu_->data();
  for (std::size_t slot = 0; slot < from.slots.size(); ++slot)
    if (const Buffer &buffer = from.buffers[slot]; buffer.bytes > 0)
      buffer.space->download(pointer_at(whole_->data().slots[slot]), from.slots[slot], buffer.bytes);
}

void PlacedArgument::for_each_leaf(const Datum &datum, LeafVisitor visit) const {
  const Data data(view_ ? Argument(*view_) : argument());
  walk(data, data.layout(), data.root(), datum, [&](const LayoutNode &node, const HostCursor &at, const Datum &part) {
    if (node.is_leaf())
      visit(node, data.locate(node.site, at), part);
  });
}

} // namespace ravel::differential
