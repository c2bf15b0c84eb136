#include "lib/region.h"

#include "lib/footprint.h"
#include "lib/presence.h"
#include "lib/scratch.h"

#include <algorithm>
#include <map>

namespace ravel::detail {
namespace {

constexpr int search_budget = 1 << 20;

std::uint64_t mix(std::uint64_t hash, std::int64_t value) {
  return std::rotl((hash ^ static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15, 29);
}

void add_axis(Region &region, std::int64_t stride, std::int64_t count) {
  if (count <= 1)
    return;
  if (region.rank < Region::max_axes) {
    region.axes[region.rank++] = {stride, count};
    return;
  }
  region.first += std::min<std::int64_t>(stride * (count - 1), 0);
  region.size += std::abs(stride) * (count - 1);
}

/// Whether `goal` is a sum of `x * stride` with each x in [0, count). The strides are positive and fall.
bool is_reachable(std::span<const Region::Axis> terms, Wide goal, int &budget) {
  if (terms.empty())
    return goal == 0;
  Wide rest = 0;
  for (const Region::Axis &term : terms.subspan(1))
    rest += Wide{term.stride} * (term.count - 1);
  const auto [stride, count] = terms.front();
  for (Wide x = std::min<Wide>(goal / stride, count - 1); x >= 0 && goal - x * stride <= rest; --x) {
    --budget;
    if (budget < 0 || is_reachable(terms.subspan(1), goal - x * stride, budget))
      return true;
  }
  return false;
}

/// Calls `visit` with `base` plus each sum of one step along every axis.
void for_each_sum(std::span<const Region::Axis> axes, std::int64_t base, FunctionRef<void(std::int64_t)> visit) {
  if (axes.empty())
    return visit(base);
  for (std::int64_t i = 0; i < axes.front().count; ++i)
    for_each_sum(axes.subspan(1), base + i * axes.front().stride, visit);
}

std::int64_t lowest_of(const Region &region) {
  std::int64_t address = region.first;
  for (const Region::Axis &axis : std::span(region.axes).first(region.rank))
    address += std::min<std::int64_t>(axis.stride * (axis.count - 1), 0);
  return address;
}

std::int64_t end_of(const Region &region) {
  std::int64_t address = region.first + region.size;
  for (const Region::Axis &axis : std::span(region.axes).first(region.rank))
    address += std::max<std::int64_t>(axis.stride * (axis.count - 1), 0);
  return address;
}

/// Reads offsets and extents. From a GPU they come a page at a time, since a strided slice asks for many.
class RowReader {
public:
  explicit RowReader(const Data &data) : data_(data) {}

  std::int64_t start(const LayoutNode &rows, const HostCursor &at) { return read(rows.start, at); }

  std::int64_t end(const LayoutNode &rows, const HostCursor &at) {
    if (rows.form == Extents::end_offset)
      return read(rows.end, at);
    std::int64_t items = 1;
    for (const Word &extent : rows.extents)
      items *= read(extent, at);
    return start(rows, at) + items;
  }

private:
  std::int64_t read(const Word &word, const HostCursor &at) {
    constexpr std::int64_t page_bytes = 4096;
    if (&data_.space_of(word.site) == &host_memory())
      return data_.read(word, at);
    if (spans_.empty())
      spans_ = footprint(data_).slots;
    const Span &buffer = spans_[word.site.slot];
    const std::int64_t address = data_.locate(word.site, at);
    const std::int64_t first = address - (address - buffer.begin) % page_bytes;
    std::vector<char> &page = pages_[{word.site.slot, first}];
    if (page.empty()) {
      page.resize(std::min(page_bytes, buffer.end - first));
      buffer.space->download(page.data(), first, page.size());
    }
    return load_word(address_of(&page[address - first]), word.type);
  }

  const Data &data_;
  std::vector<Span> spans_;
  std::map<std::pair<int, std::int64_t>, std::vector<char>> pages_;
};

} // namespace

/// Follows the arrays above a target, keeping the axes that it has not walked as a box of items.
class RegionWalk {
public:
  RegionWalk(const RegionFinder &finder, const Data &data, FunctionRef<void(const Region &)> visit, Precision precision)
      : finder_(finder), data_(data), visit_(visit), precision_(precision), rows_(data) {}

  void walk(std::size_t level, const HostCursor &at) {
    for (const auto &[depth, option] : finder_.guards_)
      if (depth == level && !is_present(data_, *option, at))
        return;
    if (level == finder_.walked_)
      return visit_box(at);
    data_.for_each_element(*finder_.arrays_[level], at, [&](const HostCursor &item) { walk(level + 1, item); });
  }

private:
  struct Axis {
    std::int64_t items;
    std::int64_t bytes;
    std::int64_t count;
  };

  void visit_box(const HostCursor &at) {
    axes_.clear();
    identity_ = boxes_++;
    overlaps_itself_ = false;
    descend(finder_.walked_, at);
  }

  void descend(std::size_t level, HostCursor at) {
    if (std::ranges::any_of(axes_, [](const Axis &axis) { return axis.count <= 0; }))
      return;
    if (level == finder_.arrays_.size())
      return visit_target(at);
    const LayoutNode &array = *finder_.arrays_[level];
    if (array.type.kind() == Kind::fixed_array)
      enter_fixed(array, at);
    else if (array.pointer || !array.nested)
      enter_sequence(array, at);
    else
      return descend_rows(level, at);
    descend(level + 1, at);
  }

  void enter_fixed(const LayoutNode &array, HostCursor &at) {
    const bool is_split = array.element_bytes == 0;
    for (Axis &axis : axes_)
      axis.items *= is_split ? array.type.length() : 1;
    axes_.push_back({is_split ? 1 : 0, array.element_bytes, array.type.length()});
    constexpr std::int64_t zero = 0;
    at = data_.element(array, at, {&zero, 1});
  }

  void enter_sequence(const LayoutNode &array, HostCursor &at) {
    for (int axis = 0; axis < array.type.rank(); ++axis)
      axes_.push_back({data_.stride(array, at, axis), 0, data_.extent(array, at, axis)});
    overlaps_itself_ = !array.strides.empty() && repeats_items();
    at = data_.first(array, at);
  }

  /// Rows that share one buffer of items: those between the first and last offset.
  void descend_rows(std::size_t level, const HostCursor &at) {
    const LayoutNode &array = *finder_.arrays_[level];
    const std::uint64_t identity = mix(axes_identity(), data_.locate(array.start.site, at));
    const auto descend_items = [&](std::int64_t begin, std::int64_t end) {
      identity_ = identity;
      axes_.assign({{1, 0, end - begin}});
      descend(level + 1, {at.origin, begin, 0});
    };
    if (precision_ == Precision::quick && &data_.space_of(array.start.site) != &host_memory())
      return descend_items(0, data_.read(array.item_count, at));
    for_each_stretch(at, [&](std::int64_t begin, std::int64_t end) {
      descend_items(rows_.start(array, {at.origin, begin, 0}), rows_.end(array, {at.origin, end - 1, 0}));
    });
  }

  /// Cuts the box into stretches of consecutive items. `visit` may change the box.
  void for_each_stretch(const HostCursor &at, FunctionRef<void(std::int64_t begin, std::int64_t end)> visit) {
    Scratch<256> scratch;
    std::pmr::vector<Region::Axis> steps(&scratch);
    std::int64_t lowest = at.item;
    for (const Axis &axis : axes_) {
      lowest += std::min<std::int64_t>(axis.items * (axis.count - 1), 0);
      steps.push_back({std::abs(axis.items), axis.count});
    }
    std::ranges::sort(steps, std::greater(), &Region::Axis::stride);
    std::int64_t length = 1;
    for (; !steps.empty() && steps.back().stride <= length; steps.pop_back())
      length += steps.back().stride * (steps.back().count - 1);
    for_each_sum(steps, lowest, [&](std::int64_t begin) { visit(begin, begin + length); });
  }

  /// Whether some steps along one axis can be undone by steps along those with shorter strides.
  bool repeats_items() {
    terms_.clear();
    for (const Axis &axis : axes_)
      if (axis.count > 1)
        terms_.push_back({std::abs(axis.items), axis.count});
    std::ranges::sort(terms_, std::greater(), &Region::Axis::stride);
    int budget = search_budget;
    Wide reach = 0;
    for (std::size_t k = terms_.size(); k-- > 0;) {
      const auto [stride, count] = terms_[k];
      terms_[k].count = count - 1; // at least one step forward
      if (stride == 0 || (stride <= reach && is_reachable(std::span(terms_).subspan(k), reach - stride, budget)))
        return true;
      terms_[k].count = 2 * count - 1; // any steps, counted from the farthest back
      reach += Wide{stride} * (count - 1);
    }
    return false;
  }

  std::uint64_t axes_identity(std::int64_t item_bytes = 1) const {
    std::uint64_t hash = identity_;
    for (const Axis &axis : axes_)
      hash = mix(mix(hash, axis.count), axis.count > 1 ? axis.items * item_bytes + axis.bytes : 0);
    return hash;
  }

  void visit_target(const HostCursor &at) {
    const LayoutNode &target = *finder_.target_;
    const bool is_offsets = target.form == Extents::end_offset;
    const Site &site = is_offsets ? target.start.site : target.site;
    Region region{.first = data_.locate(site, at), .size = 1, .overlaps_itself = overlaps_itself_};
    region.identity = mix(mix(axes_identity(site.stride), region.first), site.block_stride);
    if (target.bits)
      region.bits_of = data_.address(site, at).base;
    if (target.type.kind() == Kind::scalar)
      region.size = size_of(target.type.scalar());
    if (is_offsets) { // a row's start and its end
      region.size = size_of(target.start.type);
      axes_.push_back({1, 0, 2});
    }
    for (const Axis &axis : axes_)
      if (site.block == 0 || axis.bytes != 0)
        add_axis(region, axis.items * site.stride + axis.bytes, axis.count);
    if (site.block == 0)
      return visit_(region);
    for_each_stretch(at, [&](std::int64_t begin, std::int64_t end) {
      if (!site.is_bit())
        return visit_blocks(region, site, at, begin, end);
      region.first = data_.locate(site, {at.origin, begin, 0});
      region.size = data_.locate(site, {at.origin, end - 1, 0}) + 1 - region.first;
      visit_(region);
    });
  }

  /// Consecutive items are the end of one block, some whole blocks, and the start of another. `item` is at `at`.
  void visit_blocks(const Region &item, const Site &site, HostCursor at, std::int64_t begin, std::int64_t end) const {
    const std::int64_t item_address = data_.locate(site, at);
    for (at.item = begin; at.item < end;) {
      const std::int64_t lanes = std::min(site.block - (at.item + site.skipped) % site.block, end - at.item);
      const std::int64_t blocks = lanes == site.block ? (end - at.item) / site.block : 1;
      Region region = item;
      region.first += data_.locate(site, at) - item_address;
      add_axis(region, site.block_stride, blocks);
      add_axis(region, site.stride, lanes);
      visit_(region);
      at.item += blocks * lanes;
    }
  }

  const RegionFinder &finder_;
  const Data &data_;
  FunctionRef<void(const Region &)> visit_;
  Precision precision_;
  RowReader rows_;
  Scratch<1024> scratch_;
  std::pmr::vector<Axis> axes_{&scratch_};
  std::pmr::vector<Region::Axis> terms_{&scratch_};
  std::uint64_t boxes_ = 0;
  std::uint64_t identity_ = 0;
  bool overlaps_itself_ = false;
};

std::int64_t Region::begin() const { return bits_of != 0 ? bits_of : lowest_of(*this); }
std::int64_t Region::end() const { return bits_of != 0 ? bits_of + 1 : end_of(*this); }

bool intersect(const Region &a, const Region &b) {
  if (a.bits_of != b.bits_of)
    return intersect(a.bits_of != 0 ? Region{a.bits_of, 1} : a, b.bits_of != 0 ? Region{b.bits_of, 1} : b);
  if (end_of(a) <= lowest_of(b) || end_of(b) <= lowest_of(a))
    return false;
  // A shared byte is some steps up from a's lowest and some steps down from b's highest.
  std::vector<Region::Axis> terms{{1, a.size + b.size - 1}};
  for (const Region *region : {&a, &b})
    for (const Region::Axis &axis : std::span(region->axes).first(region->rank)) {
      const auto same = std::ranges::find(terms, std::abs(axis.stride), &Region::Axis::stride);
      if (same != terms.end())
        same->count += axis.count - 1;
      else if (axis.stride != 0)
        terms.push_back({std::abs(axis.stride), axis.count});
    }
  std::ranges::sort(terms, std::greater(), &Region::Axis::stride);
  int budget = search_budget;
  return is_reachable(terms, Wide{end_of(b)} - 1 - lowest_of(a), budget);
}

RegionFinder::RegionFinder(const LayoutNode &target) : target_(&target) {
  for (const LayoutNode *node : route_to(target)) {
    if (guards_payload(node->type))
      guards_.emplace_back(arrays_.size(), node);
    if (node == &target || node->type.rank() == 0)
      continue;
    if (node->pointer)
      walked_ = arrays_.size();
    arrays_.push_back(node);
  }
}

void RegionFinder::for_each_region(const Data &data, FunctionRef<void(const Region &)> visit,
                                   Precision precision) const {
  RegionWalk(*this, data, visit, precision).walk(0, data.root());
}

} // namespace ravel::detail
