// `draw_layout`: the tree of an argument, then its buffers.

#include "lib/byte_map.h"
#include "lib/diagnostics.h"
#include "lib/footprint.h"
#include "lib/table.h"

#include <ravel/inspect.h>

#include <fmt/ranges.h>

namespace ravel {

using namespace detail;

namespace {

constexpr std::size_t most_drawn_bytes = 4 * cache_line_bytes;
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

using Tenant = ByteMap::Tenant;

/// A leaf keeps its value in a buffer, and a sequence its pointers, its offsets or its extents.
std::vector<Tenant> tenants_of(const LayoutNode &node) {
  if (node.bits || node.site.is_bit() || node.is_encoded())
    return {};
  if (node.type.kind() == Kind::scalar)
    return {{&node, node.site, size_of(node.type.scalar())}};
  if (node.type.kind() == Kind::opaque)
    return {{&node, node.site, static_cast<std::int64_t>(node.type.node().object.size)}};
  if (!is_sequence(node.type))
    return {};
  if (node.form == Extents::end_pointer) // a vector also has the end of its capacity
    return {{&node, node.pointer->site, (node.owns_items ? 3 : 2) * std::int64_t{sizeof(void *)}}};
  std::vector<Tenant> tenants;
  for (const Word *word : words_of(node))
    if (word->source == Word::Source::stored && word != &node.end)
      tenants.push_back({&node, word->site, size_of(word->type)});
  return tenants;
}

/// The memory at one base: a slot, the items of a C++ container, or the argument's own object.
struct DrawnBuffer {
  std::vector<Tenant> tenants;
  std::int64_t bytes = 0;
  std::int64_t pieces = 0; ///< one for each C++ container that has items
  std::optional<ByteMap> map;

  const Site &site() const { return tenants.front().site; }
  /// After how many bytes its pattern repeats.
  std::int64_t period() const {
    return site().block != 0 ? site().block_stride : site().stride != 0 ? site().stride : bytes;
  }
};

std::string short_type(Type type) {
  switch (type.kind()) {
  case Kind::record: return type.node().name.empty() ? "record" : type.node().name;
  case Kind::tuple: return "tuple";
  case Kind::option: return "option";
  case Kind::list: return "list";
  case Kind::nd_array: return fmt::format("{}-d array", type.rank());
  case Kind::fixed_array: return fmt::format("{}[{}]", short_type(type.element()), type.length());
  default: return type.text();
  }
}

class Drawing {
public:
  Drawing(const Argument &argument, std::string name) : argument_(argument), data_(argument), name_(std::move(name)) {
    throw_all(check_structure(data_, name_));
    find_buffers();
    measure_buffers();
  }

  std::string text() const {
    Table tree;
    tree.add({"", "type", "buffer", "offset", "stride", "padding", "memory", ""});
    add_branch(tree, data_.layout(), name_, "");
    std::string all = fmt::format("{}: {}\n\n{}\n", name_, data_.layout().type.text(), tree.text(""));
    for (std::size_t number = 0; number < buffers_.size(); ++number)
      all += buffer_text(number);
    return all;
  }

private:
  /// A slot, or else the container whose pointer is the base, or neither for the object.
  using Base = std::pair<int, const LayoutNode *>;
  struct Place {
    std::size_t buffer;
    int tenant;
  };

  static Base base_of(const Tenant &tenant) {
    return {tenant.site.slot, tenant.site.slot < 0 ? container_of(*tenant.node) : nullptr};
  }

  void find_buffers() {
    for_each_node(data_.layout(), [&](const LayoutNode &node) {
      for (const Tenant &tenant : tenants_of(node)) {
        const std::size_t number = numbers_.try_emplace(base_of(tenant), buffers_.size()).first->second;
        buffers_.resize(numbers_.size());
        places_.try_emplace(&node, Place{number, static_cast<int>(buffers_[number].tenants.size())});
        buffers_[number].tenants.push_back(tenant);
      }
    });
  }

  void measure_buffers() {
    for_each_container(data_, [&](const LayoutNode &node, const HostCursor &at) {
      const Span items = items_of(data_, node, at);
      if (const auto number = numbers_.find({-1, &node}); number != numbers_.end() && !items.is_empty()) {
        buffers_[number->second].bytes += items.end - items.begin;
        ++buffers_[number->second].pieces;
      }
    });
    const Footprint reached = footprint(data_);
    for (const auto &[base, number] : numbers_) {
      DrawnBuffer &buffer = buffers_[number];
      if (const auto [slot, container] = base; slot >= 0)
        buffer.bytes = bytes_at(slot, reached, buffer.period());
      else if (!container)
        buffer.bytes = bytes_of_object(buffer.tenants, reached);
      if (buffer.period() > 0 && buffer.period() <= ByteMap::most_bytes)
        buffer.map.emplace(buffer.period(), buffer.tenants);
    }
  }

  /// Borrowed memory may not know its size, so the items that are reached stand for it.
  std::int64_t bytes_at(int slot, const Footprint &reached, std::int64_t period) const {
    const std::int64_t known = argument_.array()->buffers[slot].bytes;
    if (known > 0 || slot >= std::ssize(reached.slots))
      return known;
    return round_up(reached.slots[slot].end - reached.slots[slot].begin, std::max<std::int64_t>(period, 1));
  }

  std::int64_t bytes_of_object(const std::vector<Tenant> &tenants, const Footprint &reached) const {
    std::int64_t bytes = reached.object.is_empty() ? 0 : reached.object.end - data_.root().origin;
    for (const Tenant &tenant : tenants)
      bytes = std::max(bytes, tenant.site.offset + tenant.size);
    return bytes;
  }

  /// `head` is the node's own line up to its name, and `stem` starts the lines below it.
  void add_branch(Table &tree, const LayoutNode &node, const std::string &head, const std::string &stem) const {
    std::vector<std::string> cells = cells_of(node);
    cells.insert(cells.begin(), {head, short_type(node.type)});
    cells.push_back(storage_of(node));
    tree.add(std::move(cells));
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const bool is_last = i + 1 == node.children.size();
      const std::string label = node.type.rank() > 0 ? "[]" : node.type.fields()[i].name;
      add_branch(tree, node.children[i], fmt::format("{}{}─ {}", stem, is_last ? "└" : "├", label),
                 stem + (is_last ? "   " : "│  "));
    }
  }

  std::vector<std::string> cells_of(const LayoutNode &node) const {
    const auto place = places_.find(&node);
    if (place == places_.end())
      return std::vector<std::string>(5);
    const auto [number, tenant] = place->second;
    const DrawnBuffer &buffer = buffers_[number];
    const Site &site = buffer.tenants[tenant].site;
    return {std::to_string(number), std::to_string(site.offset), site.stride != 0 ? std::to_string(site.stride) : "-",
            buffer.map ? std::to_string(buffer.map->padding_after(tenant)) : "-", data_.space_of(site).name()};
  }

  std::string storage_of(const LayoutNode &node) const {
    if (node.bits || node.site.is_bit())
      return "packed bits";
    if (node.type.kind() == Kind::opaque)
      return "opaque: kernels cannot use it";
    if (node.type.kind() == Kind::fixed_array)
      return node.element_bytes != 0 ? fmt::format("inline, {} bytes apart", node.element_bytes)
                                     : "its elements count as items";
    if (!is_sequence(node.type))
      return "";
    const char *words = node.form == Extents::end_pointer ? "a start and an end pointer" : "a pointer and extents";
    if (!node.nested)
      return shape_of(node) + (node.pointer ? fmt::format(", behind {}", words) : "");
    if (node.pointer)
      return fmt::format("each row has {}", words);
    return fmt::format("{} offsets{} into {}", name_of(node.start.type),
                       node.form == Extents::counted ? " and extents" : "",
                       counted(data_.read(node.item_count, data_.root()), "item"));
  }

  std::string shape_of(const LayoutNode &sequence) const {
    const std::vector<std::int64_t> shape = data_.shape(sequence, data_.root());
    std::string text = shape.size() == 1 ? counted(shape[0], "item") : fmt::format("{} items", fmt::join(shape, " x "));
    for (int axis = 0; axis < std::ssize(sequence.strides); ++axis)
      text += fmt::format("{} {}", axis == 0 ? " in steps of" : ",", data_.stride(sequence, data_.root(), axis));
    return text;
  }

  std::string buffer_text(std::size_t number) const {
    const DrawnBuffer &buffer = buffers_[number];
    const Site &site = buffer.site();
    std::string text = fmt::format("buffer {}: {}{}", number, counted(buffer.bytes, "byte"),
                                   buffer.pieces > 1 ? fmt::format(" in {} pieces", buffer.pieces) : "");
    if (site.stride == 0)
      text += ", the object itself";
    else
      text += fmt::format(", {} per {}", buffer.period(),
                          site.block != 0 ? fmt::format("block of {}", site.block) : "item");
    if (!buffer.map)
      return text + "\n";
    const std::int64_t padding = std::ranges::count(buffer.map->owners(), ByteMap::nobody);
    if (buffer.tenants.size() == 1 && padding == 0)
      return text + (site.stride == 0 ? "\n" : fmt::format("; {}\n", line_use_text(buffer, 0)));

    Table legend;
    for (int i = 0; i < std::ssize(buffer.tenants); ++i)
      legend.add({letter(i), name_ + buffer.tenants[i].node->path, site.stride == 0 ? "" : line_use_text(buffer, i)});
    return fmt::format("{}, {} of them padding\n{}{}", text, padding, map_text(*buffer.map), legend.text());
  }

  std::string line_use_text(const DrawnBuffer &buffer, int tenant) const {
    const LayoutNode *sequence = container_of(*buffer.tenants[tenant].node);
    std::int64_t step = 1;
    if (sequence && !sequence->nested && buffer.site().block == 0)
      step = std::abs(data_.stride(*sequence, data_.root(), sequence->type.rank() - 1));
    return fmt::format("a pass uses {:.0f}% of each cache line", 100 * buffer.map->line_use(tenant, step));
  }

  static std::string letter(int tenant) {
    return tenant == ByteMap::nobody ? "·" : std::string(1, letters[tenant % letters.size()]);
  }

  /// A row for each cache line, in groups of 8 bytes.
  static std::string map_text(const ByteMap &map) {
    const std::vector<int> &owners = map.owners();
    std::string text;
    for (std::size_t byte = 0; byte < std::min(owners.size(), most_drawn_bytes); ++byte) {
      if (byte % cache_line_bytes == 0)
        text += fmt::format("{}{:>5} ", byte == 0 ? "" : "\n", byte);
      text += (byte % 8 == 0 ? " " : "") + letter(owners[byte]);
    }
    return text + (owners.size() > most_drawn_bytes ? " …\n" : "\n");
  }

  const Argument &argument_;
  Data data_;
  std::string name_;
  std::vector<DrawnBuffer> buffers_; ///< in the order in which the tree meets them
  std::map<Base, std::size_t> numbers_;
  std::map<const LayoutNode *, Place> places_; ///< of each node's first tenant
};

} // namespace

std::string draw_layout(const Argument &data, std::string_view name) { return Drawing(data, std::string(name)).text(); }

} // namespace ravel
