#include "lib/overlap.h"

#include "lib/scratch.h"

#include <algorithm>
#include <limits>
#include <set>

namespace ravel::detail {
namespace {

using Leaf = OverlapCheck::Leaf;

Leaf describe(const LeafUse &use) {
  const LayoutNode *container = container_of(*use.leaf);
  bool exclusive = true;
  for (const LayoutNode *outer = container; outer; outer = container_of(*outer))
    exclusive &= outer->owns_items;
  return {use,
          RegionFinder(*use.leaf),
          container ? VectorRows::of(*container) : std::nullopt,
          container,
          container && container->owns_items,
          exclusive};
}

bool is_row_of_vectors(const Leaf &leaf) { return leaf.owned && leaf.regions.is_scattered(); }
bool is_in_vector(const Leaf &leaf) { return leaf.owned && leaf.container->pointer; }

bool may_conflict(const Leaf &a, const Leaf &b) {
  if (!a.use.written && !b.use.written)
    return false;
  if (a.use.argument != b.use.argument)
    return true;
  const bool are_fields_of_one_struct =
      &a != &b && a.container == b.container && a.use.leaf->site.slot == b.use.leaf->site.slot;
  return !are_fields_of_one_struct && !(a.exclusive && b.exclusive);
}

bool are_twins(const Leaf &a, const Leaf &b) {
  return is_in_vector(a) && is_in_vector(b) &&
         (a.container->type == b.container->type || a.use.is_in_array || b.use.is_in_array) &&
         a.container->element_bytes == b.container->element_bytes && a.use.leaf->type == b.use.leaf->type &&
         a.use.leaf->site.offset == b.use.leaf->site.offset;
}

struct Extent {
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();

  bool meets(const Extent &other) const { return begin < other.end && other.begin < end; }
};

struct Entry {
  Extent extent;
  int leaf;
  Region region;
};

using Entries = std::pmr::vector<Entry>;

} // namespace

class OverlapSearch {
public:
  OverlapSearch(const OverlapCheck &check, std::span<const Data> arguments, Precision precision)
      : check_(check), arguments_(arguments), precision_(precision) {}

  std::vector<Overlap> run() {
    Entries entries(&scratch_);
    entries.reserve(check_.compared_.size());
    for (const int index : check_.compared_)
      if (!leaf(index).regions.is_scattered() || may_meet_anything(index))
        collect(index, leaf(index).regions, entries);
    sweep(entries);
    for (const int index : check_.streamed_)
      stream(index, entries);
    for (const auto &[first, second] : check_.twins_) {
      // With fewer levels there is just one list of vectors to look through.
      const bool is_deep = RegionFinder(*leaf(first).container).is_scattered();
      if (is_deep && !leaf(second).regions.is_scattered() && !may_reach_into(first, survey(second).hull))
        continue;
      Entries vectors(&scratch_);
      collect_twin(first, vectors);
      if (second != first)
        collect_twin(second, vectors);
      sweep(vectors);
    }
    return std::move(found_);
  }

private:
  const Leaf &leaf(int index) const { return check_.leaves_[index]; }
  const Data &data(int index) const { return arguments_[leaf(index).use.argument]; }
  bool is_over() const { return !found_.empty() && !found_.back().very_same; }

  void for_each_region(int index, const RegionFinder &regions, FunctionRef<void(const Region &)> visit) const {
    regions.for_each_region(data(index), visit, precision_);
  }

  /// It is quicker to compare the vectors than their items, but one that both reach may be empty.
  void collect_twin(int index, Entries &entries) {
    collect(index, precision_ == Precision::quick ? RegionFinder(*leaf(index).container) : leaf(index).regions,
            entries);
  }

  void collect(int index, const RegionFinder &regions, Entries &entries) {
    for_each_region(index, regions, [&](const Region &region) {
      entries.push_back({{region.begin(), region.end()}, index, region});
      if (region.overlaps_itself && leaf(index).use.written)
        record(index, index);
    });
  }

  struct Survey {
    Extent hull;
    bool rises = true; ///< each row lies above the one before it
  };

  const Survey &survey(int index) {
    surveys_.resize(check_.leaves_.size());
    if (!surveys_[index]) {
      Survey &result = surveys_[index].emplace();
      for_each_region(index, leaf(index).regions, [&](const Region &region) {
        result.rises &= region.begin() >= result.hull.end && !region.overlaps_itself;
        result.hull = {std::min(result.hull.begin, region.begin()), std::max(result.hull.end, region.end())};
      });
    }
    return *surveys_[index];
  }

  /// Spans cut in order from a buffer of their own are the usual case, and need no list of rows.
  bool may_meet_anything(int index) {
    for (int other = 0; other < std::ssize(check_.leaves_); ++other)
      if (may_conflict(leaf(index), leaf(other)) &&
          (other == index ? !survey(index).rises : survey(index).hull.meets(survey(other).hull)))
        return true;
    return false;
  }

  /// In order of address, each entry meets the earlier ones that have not ended.
  void sweep(Entries &entries) {
    std::ranges::sort(entries, {}, [](const Entry &entry) { return entry.extent.begin; });
    std::pmr::vector<const Entry *> open_read(&scratch_);
    std::pmr::vector<const Entry *> open_written(&scratch_);
    for (const Entry &entry : entries) {
      if (is_over())
        return;
      const auto meet = [&](std::pmr::vector<const Entry *> &open) {
        std::erase_if(open, [&](const Entry *earlier) { return !earlier->extent.meets(entry.extent); });
        for (const Entry *earlier : open)
          compare(*earlier, entry.leaf, entry.region);
      };
      meet(open_written);
      if (leaf(entry.leaf).use.written)
        meet(open_read);
      (leaf(entry.leaf).use.written ? open_written : open_read).push_back(&entry);
    }
  }

  /// The leaves of one vector ask the same, so what has been ruled out is remembered.
  bool may_reach_into(int index, const Extent &extent) {
    const Leaf &rows = leaf(index);
    const auto is_known = [&](const std::pair<const Leaf *, Extent> &clear) {
      return clear.first->use.argument == rows.use.argument && clear.first->container == rows.container &&
             clear.second.begin <= extent.begin && extent.end <= clear.second.end;
    };
    if (std::ranges::any_of(clear_, is_known))
      return false;
    if (!rows.rows || rows.rows->reach_into(data(index), extent.begin, extent.end))
      return true;
    clear_.emplace_back(&rows, extent);
    return false;
  }

  /// Only something that does not own its memory can point into a vector's row.
  void stream(int index, const Entries &sorted) {
    std::pmr::vector<const Entry *> foreign(&scratch_);
    std::pmr::vector<std::int64_t> reach(&scratch_); // the highest end so far
    for (const Entry &entry : sorted)
      if (!leaf(entry.leaf).owned && may_conflict(leaf(entry.leaf), leaf(index))) {
        foreign.push_back(&entry);
        reach.push_back(reach.empty() ? entry.extent.end : std::max(reach.back(), entry.extent.end));
      }
    constexpr std::size_t most_quick_tests = 16;
    if (foreign.size() <= most_quick_tests &&
        std::ranges::none_of(foreign, [&](const Entry *entry) { return may_reach_into(index, entry->extent); }))
      return;
    for_each_region(index, leaf(index).regions, [&](const Region &region) {
      const std::int64_t end = region.end();
      for (std::size_t i = std::ranges::upper_bound(reach, region.begin()) - reach.begin();
           i < foreign.size() && foreign[i]->extent.begin < end; ++i)
        compare(*foreign[i], index, region);
    });
  }

  void compare(const Entry &entry, int index, const Region &region) {
    if (!is_over() && may_conflict(leaf(entry.leaf), leaf(index)) && !seen_.contains(std::minmax(entry.leaf, index)) &&
        intersect(entry.region, region))
      record(entry.leaf, index);
  }

  void record(int a, int b) {
    const auto [first, second] = std::minmax(a, b);
    if (is_over() || !seen_.emplace(first, second).second)
      return;
    found_.push_back({first, second, first != second && are_very_same(first, second)});
  }

  bool are_very_same(int a, int b) const {
    const auto identity = [&](int index) {
      std::uint64_t hash = 0;
      for_each_region(index, leaf(index).regions,
                      [&](const Region &region) { hash = std::rotl(hash, 5) * 0x100000001b3 + region.identity; });
      return hash;
    };
    const auto index_count = [&](int index) {
      int count = 0;
      for (const LayoutNode *node = leaf(index).use.leaf; node; node = node->parent)
        count += node->type.rank();
      return count;
    };
    return leaf(a).use.leaf->type == leaf(b).use.leaf->type && index_count(a) == index_count(b) &&
           identity(a) == identity(b);
  }

  const OverlapCheck &check_;
  std::span<const Data> arguments_;
  Precision precision_;
  Scratch<4096> scratch_;
  std::pmr::vector<std::optional<Survey>> surveys_{&scratch_};
  std::pmr::vector<std::pair<const Leaf *, Extent>> clear_{&scratch_};
  std::set<std::pair<int, int>> seen_;
  std::vector<Overlap> found_;
};

OverlapCheck::OverlapCheck(const std::vector<LeafUse> &uses) {
  for (const LeafUse &use : uses)
    leaves_.push_back(describe(use));
  for (int index = 0; index < std::ssize(leaves_); ++index) {
    const Leaf &leaf = leaves_[index];
    if (std::ranges::none_of(leaves_, [&](const Leaf &other) { return may_conflict(leaf, other); }))
      continue;
    if (hulls_ && !hulls_->add(leaf.use.argument, *leaf.use.leaf, leaf.use.written))
      hulls_.reset();
    if (!is_row_of_vectors(leaf)) {
      compared_.push_back(index);
      continue;
    }
    streamed_.push_back(index);
    for (int other = 0; other < std::ssize(leaves_); ++other)
      if ((other >= index || !is_row_of_vectors(leaves_[other])) && are_twins(leaf, leaves_[other]) &&
          may_conflict(leaf, leaves_[other]))
        twins_.emplace_back(index, other);
  }
}

std::vector<Overlap> OverlapCheck::find(std::span<const Data> arguments) const {
  if ((compared_.empty() && twins_.empty()) || (hulls_ && hulls_->are_apart(arguments)))
    return {};
  std::vector<Overlap> found = OverlapSearch(*this, arguments, Precision::quick).run();
  return found.empty() || found.back().very_same ? found : OverlapSearch(*this, arguments, Precision::exact).run();
}

} // namespace ravel::detail
