#include "jit/transfer/column_copy.h"

#include "jit/cpu/threads.h"
#include "jit/transfer/copy_kernel.h"
#include "jit/transfer/transpose.h"

#include <algorithm>

namespace ravel::jit {
namespace {

/// A transpose reads this many elements in a row from the source, which is enough for the hardware to prefetch them.
constexpr std::int64_t rows_per_band = 256;
/// A shorter row is moved faster by a kernel than by a call of memcpy.
constexpr std::int64_t shortest_row = 64;

/// Calls `run(first, last)` for one share of [0, count) on each thread. Long shares let memcpy bypass the cache.
template <class Work>
void share_out(const CopyOptions &options, std::int64_t bytes, std::int64_t count, const Work &work) {
  const int threads = threads_for(options, bytes);
  if (threads == 1)
    return work(0, count);
  run_on_threads(threads, threads, 1, [&](std::int64_t first, std::int64_t last) {
    const std::int64_t share = divide_up(count, threads);
    work(std::min(first * share, count), std::min(last * share, count));
  });
}

void copy_on_host(const CopyOptions &options, std::int64_t from, std::int64_t to, std::int64_t bytes) {
  share_out(options, bytes, bytes, [&](std::int64_t first, std::int64_t last) {
    std::memcpy(pointer_at(to + first), pointer_at(from + first), last - first);
  });
}

void copy_bytes(const Transfer &transfer, std::int64_t from, std::int64_t to, std::int64_t bytes) {
  const bool goes_up = transfer.is_on_host(source);
  if (goes_up && transfer.is_on_host(target))
    return copy_on_host(transfer.options, from, to, bytes);
  if (!goes_up && !transfer.is_on_host(target))
    return transfer.spaces[target]->copy_from(to, *transfer.spaces[source], from, bytes);

  MemorySpace &gpu = *transfer.spaces[goes_up ? target : source];
  if (threads_for(transfer.options, bytes) == 1 || locate(pointer_at(goes_up ? from : to)).kind == MemoryKind::pinned)
    return goes_up ? gpu.upload(to, pointer_at(from), bytes) : gpu.download(pointer_at(to), from, bytes);
  // One thread cannot fill or empty the pinned pieces as fast as the bus moves them.
  if (goes_up)
    gpu.upload_pieces(to, bytes, largest_piece, [&](void *piece, std::int64_t offset, std::int64_t size) {
      copy_on_host(transfer.options, from + offset, address_of(piece), size);
    });
  else
    gpu.download_pieces(from, bytes, largest_piece, [&](void *piece, std::int64_t offset, std::int64_t size) {
      copy_on_host(transfer.options, address_of(piece), to + offset, size);
    });
}

/// The source is contiguous along the axis `crossed`, and the target along the last.
void transpose_column(const Transfer &transfer, const Route::Column &column, const ItemBox &box, int crossed) {
  const std::int64_t size = column[source].stride;
  const ItemBox::Axis &down = box.storage[crossed];
  const ItemBox::Axis &across = box.last();
  const auto transpose_band = [&](const HostCursor &from, const HostCursor &to, std::int64_t rows) {
    transpose(size, {transfer.data[source].locate(column[source], from), across.step[source] * size},
              {transfer.data[target].locate(column[target], to), down.step[target] * size}, rows, across.extent);
  };
  if (box.rank == 2 && down.extent <= rows_per_band)
    return transpose_band(box.first[source], box.first[target], down.extent);

  // Each run of `bands` stands for a band of the target's rows.
  ItemBox bands = box;
  const std::int64_t bands_per_matrix = divide_up(down.extent, rows_per_band);
  const std::int64_t rows = std::min(round_up(divide_up(down.extent, bands_per_matrix), 16), down.extent);
  bands.storage[crossed] = {bands_per_matrix, {rows, rows * down.step[target]}};
  std::rotate(&bands.storage[crossed], &bands.storage[crossed + 1], &bands.storage[box.rank - 1]);
  share_out(transfer.options, box.count() * size, bands.run_count(), [&](std::int64_t band, std::int64_t end) {
    bands.for_each_run(band, end, [&](const Run &from, const Run &to) {
      transpose_band(from.first, to.first, std::min(rows, down.extent - band++ % bands_per_matrix * rows));
    });
  });
}

} // namespace

bool copy_columns(const Transfer &transfer, std::span<const Route::Column> columns, const ItemBox &box) {
  const auto address = [&](const Route::Column &column, Side side, const HostCursor &at) {
    return transfer.data[side].locate(column[side], at);
  };
  const auto all_sizes = [&](const auto &holds) {
    return std::ranges::all_of(columns, [&](const Route::Column &column) { return holds(column[source].stride); });
  };
  const ItemBox::Axis &last = box.last();
  const bool has_whole_rows = last.step[source] == 1 && last.step[target] == 1;
  if (has_whole_rows && box.rank == 1) {
    for (const Route::Column &column : columns)
      copy_bytes(transfer, address(column, source, box.first[source]), address(column, target, box.first[target]),
                 last.extent * column[source].stride);
    return true;
  }
  if (!transfer.is_on_host(source) || !transfer.is_on_host(target))
    return false;

  if (has_whole_rows && all_sizes([&](std::int64_t size) { return last.extent * size >= shortest_row; })) {
    for (const Route::Column &column : columns)
      share_out(transfer.options, box.count() * column[source].stride, box.run_count(),
                [&](std::int64_t first, std::int64_t end) {
                  box.for_each_run(first, end, [&](const Run &from, const Run &to) {
                    std::memcpy(pointer_at(address(column, target, to.first)),
                                pointer_at(address(column, source, from.first)), last.extent * column[source].stride);
                  });
                });
    return true;
  }
  const std::optional<int> crossed = crossed_axis(box);
  if (!crossed || last.step[target] != 1 || box.storage[*crossed].step[source] != 1 || !all_sizes(can_transpose))
    return false;
  for (const Route::Column &column : columns)
    transpose_column(transfer, column, box, *crossed);
  return true;
}

} // namespace ravel::jit
