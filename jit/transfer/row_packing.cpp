#include "jit/transfer/row_packing.h"

#include "jit/cpu/threads.h"
#include "lib/row_lengths.h"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace ravel::jit {
namespace {

/// Rows differ in length, so threads share out more pieces than there are of them.
constexpr int pieces_per_thread = 8;
/// The items of a row may be anywhere on the heap, so they are asked for early.
constexpr std::int64_t rows_ahead = 48;

/// Some vectors and where they go, as addresses.
struct Packing {
  std::int64_t begin; ///< the first vector's pointer to its items
  std::int64_t end;   ///< and its pointer past them
  std::int64_t step;
  std::int64_t count;
  std::int64_t offsets; ///< the entry for the end of the first row
  std::int64_t items;   ///< item 0 of the target
  std::int64_t first_item;
  int shift; ///< of an item's size
};

template <class Offset, class CopyRow> void pack(const Packing work, const CopyRow &copy_row) {
  auto *const offsets = static_cast<Offset *>(pointer_at(work.offsets));
  std::int64_t done = work.first_item << work.shift;
  for (std::int64_t row = 0; row < work.count; ++row) {
    __builtin_prefetch(
        pointer_at(load_word(work.begin + std::min(row + rows_ahead, work.count - 1) * work.step, Scalar::i64)));
    const std::int64_t begin = load_word(work.begin + row * work.step, Scalar::i64);
    const std::int64_t bytes = load_word(work.end + row * work.step, Scalar::i64) - begin;
    // An empty vector may have a null pointer, which memcpy forbids and which slows a masked load.
    copy_row(pointer_at(work.items + done), pointer_at(bytes == 0 ? work.begin : begin), bytes);
    done += bytes;
    offsets[row] = static_cast<Offset>(done >> work.shift);
  }
}

/// A short row takes no branch on its length, which would often be mispredicted.
[[gnu::target("avx512bw,bmi2")]] void copy_under_mask(void *to, const void *from, std::size_t bytes) {
  if (bytes > sizeof(__m512i)) {
    std::memcpy(to, from, bytes);
    return;
  }
  const __mmask64 mask = _bzhi_u64(~0ULL, bytes);
  _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
}

template <class Offset> [[gnu::target("avx512bw,bmi2"), gnu::flatten]] void pack_with_avx512(const Packing &work) {
  pack<Offset>(work, [](void *to, const void *from, std::size_t bytes) { copy_under_mask(to, from, bytes); });
}

template <class Offset> void pack(const Packing &work) {
  if (__builtin_cpu_supports("avx512bw"))
    return pack_with_avx512<Offset>(work);
  pack<Offset>(work, [](void *to, const void *from, std::size_t bytes) { std::memcpy(to, from, bytes); });
}

} // namespace

bool pack_vectors(const Transfer &transfer, const Pair &pair, const ItemBox &box, const Stretch &items) {
  const LayoutNode &given = *pair.nodes[source];
  const LayoutNode &made = *pair.nodes[target];
  const int shift = std::countr_zero(static_cast<std::uint32_t>(given.element_bytes));
  if (given.form != Extents::end_pointer || !works_in_place(given) || given.end.site.block != 0 ||
      made.form != Extents::end_offset || made.end.site.block != 0 || pair.children.empty() || box.rank != 1 ||
      transfer.swap_bytes || given.element_bytes != std::int64_t{1} << shift)
    return false;
  const std::optional<std::vector<Route::Column>> &columns = route_of(pair.children.front()).columns;
  if (!columns || columns->size() != 1 || columns->front()[source].offset != 0)
    return false;

  const Data &from = transfer.data[source];
  const Data &to = transfer.data[target];
  const auto pack_rows = [&](const ItemBox &rows, std::int64_t first_item) {
    const Packing work{from.locate(given.pointer->site, rows.first[source]),
                       from.locate(given.end.site, rows.first[source]),
                       rows.last().step[source] * given.end.site.stride,
                       rows.last().extent,
                       to.locate(made.end.site, rows.first[target]),
                       to.locate(columns->front()[target], {}),
                       first_item,
                       shift};
    made.end.type == Scalar::i32 ? pack<std::int32_t>(work) : pack<std::int64_t>(work);
  };
  store_word(to.locate(made.start.site, box.first[target]), made.start.type, items.begin);
  const std::int64_t count = box.last().extent;
  const int threads = threads_for(transfer.options, items.size() * given.element_bytes + count * given.end.site.stride);
  if (threads == 1) {
    pack_rows(box, items.begin);
    return true;
  }

  const std::int64_t share = divide_up(count, std::int64_t{threads} * pieces_per_thread);
  std::vector<std::int64_t> starts(divide_up(count, share));
  const auto for_each_piece = [&](const auto &visit) {
    run_on_threads(threads, std::ssize(starts), 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t piece = first; piece < last; ++piece)
        visit(box.part(piece * share, std::min(share, count - piece * share)), starts[piece]);
    });
  };
  for_each_piece([&](const ItemBox &rows, std::int64_t &total) {
    total = total_length(from, given, {rows.first[source], rows.last().step[source], rows.last().extent});
  });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), items.begin);
  for_each_piece(pack_rows);
  return true;
}

} // namespace ravel::jit
