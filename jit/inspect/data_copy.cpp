#include "jit/inspect/data_copy.h"

#include "lib/diagnostics.h"
#include "lib/footprint.h"
#include "lib/write_marks.h"

#include <ravel/array.h>

#include <algorithm>

namespace ravel::jit {

using namespace detail;

namespace {

/// An argument whose every pointer lies in plain sight, in a slot or in memory.
class Source {
public:
  explicit Source(const Argument &original) : argument(original) {
    bool hides_items = false;
    bool computes = false;
    for_each_node(original.layout_tree(), [&](const LayoutNode &node) {
      hides_items |= !works_in_place(node);
      computes |= has_computed_words(node);
    });
    if (hides_items)
      pack();
    else if (computes)
      store_computed_words();
  }

  Argument argument;

private:
  /// A launch would stage such data, so its layout never reaches the kernel.
  void pack() {
    if (!is_sequence(argument.type()))
      fail(Fault::unsupported, "a struct that holds a std::vector<bool> or rows of a user's container cannot be copied",
           "pass its containers as arguments of their own");
    packed_ = to(cpu(), argument);
    argument = argument.redirected(packed_->layout_tree(), nullptr, &packed_->data());
  }

  /// A container's functions would lead from a copy of it back to the original, so their results are kept instead.
  void store_computed_words() {
    const Data data(argument);
    const std::int64_t size = footprint(data).object.end - data.root().origin;
    object_.resize(divide_up(std::max<std::int64_t>(size, 0), 8));
    if (size > 0)
      std::memcpy(object_.data(), argument.object(), size);
    LayoutNode tree = data.layout();
    for_each_node(tree, [&](LayoutNode &node) {
      for (Word *word : node.words())
        if (word->source == Word::Source::computed) {
          object_.push_back(data.read(*word, data.root()));
          *word = {.source = Word::Source::stored, .site = {.offset = 8 * (std::ssize(object_) - 1)}};
        }
    });
    argument = argument.redirected(intern(std::move(tree)), object_.data(), nullptr);
  }

  std::optional<Array> packed_;
  std::vector<std::int64_t> object_;
};

/// Decides where each byte goes. Spans that overlap move as one.
class Relocation {
public:
  void add(const Span &span) {
    if (!span.is_empty())
      blocks_.push_back({span});
  }

  /// Gives arenas whose images hold the original bytes.
  std::vector<DataCopy::Arena> allocate() {
    merge();
    std::vector<DataCopy::Arena> arenas;
    for (Block &block : blocks_) {
      if (arenas.empty() || arenas.back().space != block.space)
        arenas.push_back({block.space});
      std::int64_t &bytes = arenas.back().bytes;
      block.arena = arenas.size() - 1;
      block.offset = bytes + ((block.begin - bytes) & (buffer_alignment - 1));
      bytes = block.offset + block.end - block.begin;
    }
    for (DataCopy::Arena &arena : arenas) {
      arena.memory = arena.space->allocate(arena.bytes);
      arena.image = host_memory().allocate(arena.bytes);
    }
    for (Block &block : blocks_) {
      const DataCopy::Arena &arena = arenas[block.arena];
      block.shift = address_of(arena.memory.get()) + block.offset - block.begin;
      block.shift_to_image = address_of(arena.image.get()) + block.offset - block.begin;
      block.space->download(pointer_at(block.begin + block.shift_to_image), block.begin, block.end - block.begin);
    }
    return arenas;
  }

  /// What to add to any pointer to that span.
  std::int64_t shift(const Span &span) const { return span.is_empty() ? 0 : block_at(span.space, span.begin).shift; }

  /// Moves the image of the pointer at that host address along with the span that it points to.
  void redirect(std::int64_t pointer, const Span &target) const {
    store_word(pointer + block_at(&host_memory(), pointer).shift_to_image, Scalar::i64,
               load_word(pointer, Scalar::i64) + shift(target));
  }

private:
  struct Block : Span {
    std::size_t arena = 0;
    std::int64_t offset = 0;
    std::int64_t shift = 0;
    std::int64_t shift_to_image = 0;
  };

  static std::pair<std::int64_t, std::int64_t> key(const Block &block) {
    return {address_of(block.space), block.begin};
  }

  void merge() {
    std::ranges::sort(blocks_, {}, key);
    std::vector<Block> merged;
    for (const Block &block : blocks_) {
      if (!merged.empty() && merged.back().space == block.space && block.begin <= merged.back().end)
        merged.back().end = std::max(merged.back().end, block.end);
      else
        merged.push_back(block);
    }
    blocks_ = std::move(merged);
  }

  const Block &block_at(const MemorySpace *space, std::int64_t address) const {
    return *std::prev(std::ranges::upper_bound(blocks_, std::pair(address_of(space), address), {}, key));
  }

  std::vector<Block> blocks_;
};

} // namespace

DataCopy::DataCopy(std::span<const Argument> originals, bool can_restore) {
  std::deque<Source> sources;
  std::vector<Footprint> footprints;
  Relocation relocation;
  for (const Argument &original : originals) {
    const Data data(sources.emplace_back(for_kernel(original)).argument);
    const Footprint &found = footprints.emplace_back(footprint(data));
    relocation.add(found.object);
    for (const Span &span : found.slots)
      relocation.add(span);
    for_each_container(data,
                       [&](const LayoutNode &node, const HostCursor &at) { relocation.add(items_of(data, node, at)); });
  }
  arenas_ = relocation.allocate();

  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Argument &source = sources[i].argument;
    const Data data(source);
    for_each_container(data, [&](const LayoutNode &node, const HostCursor &at) {
      const Span items = items_of(data, node, at);
      relocation.redirect(data.locate(node.pointer->site, at), items);
      if (node.form == Extents::end_pointer)
        relocation.redirect(data.locate(node.end.site, at), items);
    });
    ArrayData *array = source.array() ? &arrays_.emplace_back(*source.array()) : nullptr;
    for (std::size_t slot = 0; slot < footprints[i].slots.size(); ++slot) {
      array->slots[slot] += relocation.shift(footprints[i].slots[slot]);
      array->buffers[slot].owner = nullptr;
    }
    const void *object = pointer_at(data.root().origin + relocation.shift(footprints[i].object));
    if (array)
      array->object = object;
    arguments_.push_back(source.redirected(source.layout_tree(), object, array));
  }

  restore();
  if (!can_restore)
    for (Arena &arena : arenas_)
      arena.image = nullptr;
}

void DataCopy::restore() const {
  for (const Arena &arena : arenas_)
    arena.space->upload(address_of(arena.memory.get()), arena.image.get(), arena.bytes);
}

} // namespace ravel::jit
