#include "lib/leaf_copy.h"

#include "lib/bitmap.h"
#include "lib/diagnostics.h"
#include "lib/opaque_leaves.h"
#include "lib/presence.h"
#include "lib/row_lengths.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

template <class Bits, bool Swaps>
void copy_scalars(std::int64_t from, std::int64_t from_step, std::int64_t to, std::int64_t to_step,
                  std::int64_t count) {
#pragma GCC unroll 8
  for (; count > 0; --count, from += from_step, to += to_step) {
    Bits bits;
    std::memcpy(&bits, pointer_at(from), sizeof bits);
    if constexpr (Swaps)
      bits = __builtin_bswap64(bits) >> (64 - 8 * sizeof bits);
    std::memcpy(pointer_at(to), &bits, sizeof bits);
  }
}

class Copier {
public:
  explicit Copier(const Both<Data> &data, bool swap_bytes = false)
      : from_(data[source]), to_(data[target]), swaps_(swap_bytes) {}

  void copy(const Pair &pair, const Run &given, const Run &placed) {
    if (pair.is_leaf())
      return copy_leaf(*pair.nodes[source], *pair.nodes[target], given, placed);
    if (pair.nodes[target]->type.rank() > 0)
      return for_each_inner_run(pair, given, placed,
                                [&](const Run &a, const Run &b) { copy(pair.children.front(), a, b); });
    if (pair.is_guard())
      return copy_options(pair, given, placed);
    // In pieces, so that a struct is still in the cache when its next field is copied.
    constexpr std::int64_t piece = 512;
    for (std::int64_t first = 0; first < given.count; first += piece) {
      const std::int64_t count = std::min(piece, given.count - first);
      const Run from{given[first], given.step, count};
      const Run to{placed[first], placed.step, count};
      for (const Pair &field : pair.children)
        copy(field, from, to);
    }
  }

  void match_lengths(const Pair &pair, const Run &given, const Run &placed, bool resize) const {
    if (!pair.has_structure)
      return;
    if (is_option(pair.nodes[target]->type))
      return match_options(pair, given, placed, resize);
    if (is_sequence(pair.nodes[target]->type))
      match_rows(pair, given, placed, resize);
    if (pair.nodes[target]->type.rank() == 0)
      for (const Pair &field : pair.children)
        match_lengths(field, given, placed, resize);
    else if (!pair.children.empty() && pair.children.front().has_structure)
      for_each_inner_run(pair, given, placed,
                         [&](const Run &a, const Run &b) { match_lengths(pair.children.front(), a, b, resize); });
  }

  void match_row(const Pair &pair, const HostCursor &given, const HostCursor &placed, bool resize) const {
    for (int axis = 0; axis < pair.nodes[target]->type.rank(); ++axis) {
      const std::int64_t wanted = from_.extent(*pair.nodes[source], given, axis);
      const std::int64_t found = to_.extent(*pair.nodes[target], placed, axis);
      if (wanted == found)
        continue;
      if (!resize || !pair.nodes[target]->resize)
        throw Error({.fault = Fault::unequal_length,
                     .reason = fmt::format("has {}{}, but from{} has {}", counted(found, "item"),
                                           pair.nodes[target]->nested ? fmt::format(" in row {}", placed.item) : "",
                                           pair.nodes[source]->path, wanted),
                     .advice = "a copy changes items, never lengths; Array::as makes a container of the right size",
                     .path = "to" + pair.nodes[target]->path,
                     .other_path = "from" + pair.nodes[source]->path});
      pair.nodes[target]->resize(pointer_at(to_.locate(pair.nodes[target]->site, placed)), wanted);
    }
  }

  std::int64_t work() const { return work_; }

private:
  /// One at a time, so that the payload of a null is neither read nor written.
  void copy_options(const Pair &pair, const Run &given, const Run &placed) {
    for (std::int64_t i = 0; i < given.count; ++i) {
      const bool present = pair.nodes[source]->presence().absent ? is_present(to_, *pair.nodes[target], placed[i])
                                                                 : is_present(from_, *pair.nodes[source], given[i]);
      for (const Pair &part : pair.children)
        if (part.nodes[target] == &pair.nodes[target]->presence())
          set_presence(to_, *pair.nodes[target], placed[i], present);
        else if (present)
          copy(part, {given[i], 0, 1}, {placed[i], 0, 1});
    }
  }

  void match_options(const Pair &pair, const Run &given, const Run &placed, bool resize) const {
    for (std::int64_t i = 0; i < given.count; ++i) {
      const bool present = is_present(from_, *pair.nodes[source], given[i]);
      if (present != is_present(to_, *pair.nodes[target], placed[i])) {
        // A payload with structure of its own has to exist before it can be compared.
        if (!resize || !pair.nodes[target]->engage)
          throw Error({.fault = Fault::unequal_length,
                       .reason = fmt::format("is {} in row {}, but from{} is {}", present ? "null" : "not null",
                                             placed[i].item, pair.nodes[source]->path, present ? "not" : "null"),
                       .advice = "a copy cannot make this option null or not; Array::as makes a container that fits",
                       .path = "to" + pair.nodes[target]->path,
                       .other_path = "from" + pair.nodes[source]->path});
        set_presence(to_, *pair.nodes[target], placed[i], present);
      }
      if (present)
        match_lengths(pair.children.back(), {given[i], 0, 1}, {placed[i], 0, 1}, resize);
    }
  }

  void match_rows(const Pair &pair, const Run &given, const Run &placed, bool resize) const {
    Both<LengthBatch> batches;
    for (std::int64_t first = 0; first < given.count; first += rows_per_batch)
      if (pair.type().rank() > 1 ||
          !std::ranges::equal(read_lengths(from_, *pair.nodes[source], given, first, batches[source]),
                              read_lengths(to_, *pair.nodes[target], placed, first, batches[target])))
        for (std::int64_t i = first; i < std::min(first + rows_per_batch, given.count); ++i)
          match_row(pair, given[i], placed[i], resize);
  }

  template <class Visit>
  void for_each_inner_run(const Pair &pair, const Run &given, const Run &placed, const Visit &visit) const {
    if (pair.children.empty())
      return;
    if (pair.nodes[target]->type.kind() == Kind::fixed_array) {
      for (std::int64_t k = 0; k < pair.nodes[target]->type.length(); ++k)
        visit(element_run(from_, *pair.nodes[source], given, k), element_run(to_, *pair.nodes[target], placed, k));
      return;
    }
    for (std::int64_t i = 0; i < given.count; ++i)
      for (std::int64_t which = 0, runs = from_.run_count(*pair.nodes[source], given[i]); which < runs; ++which)
        visit(from_.run(*pair.nodes[source], given[i], which), to_.run(*pair.nodes[target], placed[i], which));
  }

  /// Element `k` of each fixed array in a run.
  static Run element_run(const Data &data, const LayoutNode &array, const Run &arrays, std::int64_t k) {
    const HostCursor first = data.element(array, arrays[0], {&k, 1});
    return {first, data.element(array, arrays[1], {&k, 1}).item - first.item, arrays.count};
  }

  void copy_leaf(const LayoutNode &from, const LayoutNode &to, const Run &given, const Run &placed) {
    work_ += work_per_run + given.count;
    const TypeNode &type = to.type.node();
    if (type.kind == Kind::opaque) {
      for (std::int64_t i = 0; i < given.count; ++i)
        read_opaque(from_, from, given[i], pointer_at(to_.locate(to.site, placed[i])));
    } else if (from.site.is_bit() && given.step == 1 && !to.bits && to.site.block == 0 &&
               placed.step * to.site.stride == 1) {
      unpack_bits(pointer_at(from_.slot(from.site.slot)), from_.entry(from.site, given.first), given.count,
                  pointer_at(to_.locate(to.site, placed.first)));
    } else if (from.site.is_bit() || from.bits || to.bits) {
      for (std::int64_t i = 0; i < given.count; ++i)
        put(to, placed[i], from_.scalar_at(from, given[i]));
    } else if (from.site.block != 0 || to.site.block != 0) {
      work_ += (work_per_scalar_in_blocks - 1) * given.count;
      for (std::int64_t i = 0; i < given.count; ++i)
        copy_strided(from_.locate(from.site, given[i]), 0, to_.locate(to.site, placed[i]), 0, 1, size_of(type.scalar));
    } else {
      copy_strided(from_.locate(from.site, given.first), given.step * from.site.stride,
                   to_.locate(to.site, placed.first), placed.step * to.site.stride, given.count, size_of(type.scalar));
    }
  }

  void copy_strided(std::int64_t from, std::int64_t from_step, std::int64_t to, std::int64_t to_step,
                    std::int64_t count, int size) const {
    if (from_step == size && to_step == size && !swaps_) {
      std::memcpy(pointer_at(to), pointer_at(from), count * size);
      return;
    }
    const auto loop = with_size(
        size, [this]<class Bits>(Bits) { return swaps_ ? copy_scalars<Bits, true> : copy_scalars<Bits, false>; });
    loop(from, from_step, to, to_step, count);
  }

  void put(const LayoutNode &leaf, const HostCursor &at, std::int64_t word) const {
    if (leaf.bits)
      leaf.bits->set(pointer_at(to_.address(leaf.site, at).base), at.item + leaf.site.skipped, word != 0);
    else
      store_word(to_.locate(leaf.site, at), leaf.type.scalar(), word);
  }

  const Data &from_;
  const Data &to_;
  bool swaps_;
  std::int64_t work_ = 0;
};

} // namespace

void match_lengths(const Pair &pair, const Both<Data> &data, const ItemBox &box, bool resize) {
  box.for_each_run([&](const Run &from, const Run &to) { Copier(data).match_lengths(pair, from, to, resize); });
}

void match_extents(const Pair &sequence, const Both<Data> &data, bool resize) {
  Copier(data).match_row(sequence, data[source].root(), data[target].root(), resize);
}

std::int64_t copy_by_walking(const Pair &pair, const Both<Data> &data, const ItemBox &box, bool swap_bytes) {
  Copier copier(data, swap_bytes);
  box.for_each_run([&](const Run &from, const Run &to) { copier.copy(pair, from, to); });
  return copier.work();
}

} // namespace ravel::detail
