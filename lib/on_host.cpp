#include "lib/on_host.h"

#include "lib/diagnostics.h"

#include <algorithm>
#include <map>

namespace ravel::detail {
namespace {

std::vector<std::int64_t> slots_of(const Data &data) {
  std::int64_t last = 0;
  for_each_node(data.layout(), [&](const LayoutNode &node) {
    last = std::max<std::int64_t>({last, node.site.slot, node.site.skipped_slot});
    for (const Word *word : const_cast<LayoutNode &>(node).words())
      last = std::max(last, word->source == Word::Source::slot ? word->value : word->site.slot);
  });
  std::vector<std::int64_t> slots(last + 1);
  for (int slot = 0; slot <= last; ++slot)
    slots[slot] = data.slot(slot);
  return slots;
}

bool has_borrowed_rows(const LayoutNode &node) {
  return (is_sequence(node.type) && node.nested && !node.owns_items) ||
         std::ranges::any_of(node.children, has_borrowed_rows);
}

} // namespace

class HostImage::Fetcher {
public:
  Fetcher(HostImage &image, Side side, Content content, std::int64_t most_bytes)
      : image_(image), data_(image.original_), side_(side), content_(content), room_(most_bytes) {}

  /// `inner_bytes` is how far the last element of the enclosing inline arrays lies from the first.
  bool visit(const Pair &pair, Stretch entries, std::int64_t inner_bytes = 0) {
    const LayoutNode &node = *pair.nodes[side_];
    if (node.pointer)
      return true;
    if (is_option(node.type) || (node.type.kind() == Kind::scalar && content_ == Content::everything)) {
      const LayoutNode &leaf = is_option(node.type) ? node.presence() : node;
      need(leaves_, leaf.site, entries, size_of(leaf.type.scalar()) + inner_bytes);
    } else if (node.type.kind() == Kind::fixed_array) {
      const std::int64_t length = node.type.length();
      if (node.element_bytes == 0 || length == 0)
        entries = {entries.begin * length, entries.end * length};
      inner_bytes += node.element_bytes * (length - 1);
    } else if (is_sequence(node.type)) {
      if (node.nested && !fetch_rows(node, entries))
        return false;
      entries = items_of(node, entries);
    }
    return std::ranges::all_of(pair.children, [&](const Pair &child) { return visit(child, entries, inner_bytes); });
  }

  bool finish() { return download(leaves_); }

private:
  struct Need {
    MemorySpace *space;
    Stretch bytes;
  };
  /// By slot.
  using Needs = std::map<int, Need>;

  void need(Needs &needs, const Site &site, const Stretch &entries, std::int64_t bytes) const {
    if (MemorySpace &space = data_.space_of(site); &space != &host_memory() && !entries.empty())
      needs.try_emplace(site.slot, Need{&space, {}})
          .first->second.bytes.include(
              {data_.locate(site, {0, entries.begin, 0}), data_.locate(site, {0, entries.end - 1, 0}) + bytes});
  }

  bool fetch_rows(const LayoutNode &node, const Stretch &rows) {
    Needs needs;
    for (const Word *word : const_cast<LayoutNode &>(node).words())
      if (word->source == Word::Source::stored)
        need(needs, word->site, rows, size_of(word->type));
    return download(needs);
  }

  Stretch items_of(const LayoutNode &node, const Stretch &rows) const {
    const Data data = image_.data();
    if (!node.nested)
      return ItemBox(data, node, data.root(), source).hull(source);
    if (rows.empty())
      return {};
    const std::int64_t all = data.read(node.item_count, data.root());
    // Borrowed offsets may not have been checked yet, and that check reads every row inside them.
    if (!node.owns_items && node.element().needs_structure_check)
      return {0, all};
    const ItemBox last(data, node, {0, rows.end - 1, 0}, source);
    return {std::max<std::int64_t>(data.read(node.start, {0, rows.begin, 0}), 0),
            std::min(HostMachine::add(last.first[source].item, last.count()), all)};
  }

  bool download(const Needs &needs) {
    for (const auto &[slot, need] : needs)
      room_ -= need.bytes.end - need.bytes.begin;
    if (room_ < 0)
      return false;
    for (const auto &[slot, need] : needs) {
      if (image_.slots_.empty())
        image_.slots_ = slots_of(data_);
      const std::int64_t bytes = need.bytes.end - need.bytes.begin;
      void *copy = image_.downloads_.emplace_back(host_memory().allocate(bytes)).get();
      need.space->download(copy, need.bytes.begin, bytes);
      image_.slots_[slot] = data_.slot(slot) + address_of(copy) - need.bytes.begin;
    }
    return true;
  }

  HostImage &image_;
  const Data &data_;
  Side side_;
  Content content_;
  std::int64_t room_;
  Needs leaves_;
};

bool HostImage::fetch(const Pair &pair, Side side, const ItemBox &box, Content content, std::int64_t most_bytes) {
  Fetcher fetcher(*this, side, content, most_bytes);
  return fetcher.visit(pair, box.hull(side)) && fetcher.finish();
}

void HostImage::fetch(Content content) {
  fetch(pair_up(original_.layout(), original_.layout()), source, ItemBox({original_.root(), original_.root()}),
        content);
}

Data HostImage::data() const {
  return slots_.empty() ? original_ : Data(original_.layout(), pointer_at(original_.root().origin), slots_.data());
}

MemorySpace &main_space_of(const Argument &argument) {
  MemorySpace &host = host_memory();
  if (const ArrayData *array = argument.array())
    for (const Buffer &buffer : array->buffers)
      if (buffer.space != &host)
        return *buffer.space;
  return host;
}

bool has_gpu_buffers(const Argument &argument) { return &main_space_of(argument) != &host_memory(); }

void wait_for_writers(const Argument &argument) {
  if (const ArrayData *array = argument.array())
    for (std::size_t slot = 0; slot < array->slots.size(); ++slot)
      array->buffers[slot].space->wait_for(array->slots[slot], array->buffers[slot].bytes);
}

void expect_sound(const Data &data, bool is_on_gpu, const char *name) {
  if (!data.layout().needs_structure_check)
    return;
  HostImage image(data);
  if (is_on_gpu && has_borrowed_rows(data.layout()))
    image.fetch(HostImage::Content::structure);
  throw_all(check_structure(image.data(), name));
}

OnHost::OnHost(const Argument &argument, const std::string &name) : image_(Data(argument)) {
  if (has_gpu_buffers(argument)) {
    wait_for_writers(argument);
    image_.fetch(HostImage::Content::everything);
  }
  throw_all(check_structure(data(), name));
}

} // namespace ravel::detail
