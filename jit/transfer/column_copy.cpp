#include "jit/transfer/column_copy.h"

#include "jit/cpu/threads.h"
#include "jit/transfer/copy_kernel.h"

#include <algorithm>

namespace ravel::jit {
namespace {

/// One thread has moved less than this before another could be woken.
constexpr std::int64_t bytes_worth_threads = 1 << 20;
/// A shorter row is moved faster by a kernel than by a call of memcpy.
constexpr std::int64_t shortest_row = 64;

/// Calls `run(first, last)` for one share of [0, count) on each thread. Long shares let memcpy bypass the cache.
template <class Work>
void share_out(const CopyOptions &options, std::int64_t bytes, std::int64_t count, const Work &work) {
  const int threads = bytes < bytes_worth_threads ? 1 : available_threads(options.threads);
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
  if (bytes < bytes_worth_threads || locate(pointer_at(goes_up ? from : to)).kind == MemoryKind::pinned)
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

/// A matrix in host memory, with the bytes from one row to the next.
struct Matrix {
  std::int64_t first;
  std::int64_t pitch;

  template <class T> void *at(std::int64_t row, std::int64_t column) const {
    return pointer_at(first + row * pitch + column * std::int64_t{sizeof(T)});
  }
};

template <class T> constexpr std::size_t lanes = 16 / sizeof(T);

/// A square of as many rows as a register has lanes. Interleaving its two halves, log2(lanes) times, transposes it.
template <class T, std::size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(Matrix from, Matrix to, std::index_sequence<Lane...>) {
  using Row [[gnu::vector_size(16)]] = T;
  constexpr std::size_t n = lanes<T>;
  Row rows[n];
  (std::memcpy(&rows[Lane], from.at<T>(Lane, 0), sizeof(Row)), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
    const auto interleaved = [&](std::size_t row) {
      const Row a = rows[row / 2];
      const Row b = rows[row / 2 + n / 2];
      return row % 2 == 0 ? __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * n)...)
                          : __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * n + n / 2)...);
    };
    const Row next[n] = {interleaved(Lane)...};
    ((rows[Lane] = next[Lane]), ...);
  }
  (std::memcpy(to.at<T>(Lane, 0), &rows[Lane], sizeof(Row)), ...);
}

/// `rows` and `columns` are those of the target.
template <class T> void transpose_tile(Matrix from, Matrix to, std::int64_t rows, std::int64_t columns) {
  constexpr auto n = static_cast<std::int64_t>(lanes<T>);
  if (rows < n || columns < n) {
    for (std::int64_t row = 0; row < rows; ++row)
      for (std::int64_t column = 0; column < columns; ++column)
        std::memcpy(to.at<T>(row, column), from.at<T>(column, row), sizeof(T));
    return;
  }
  // The last square of each direction overlaps the one before it.
  for (std::int64_t top = 0; top < rows; top += n)
    for (std::int64_t left = 0, row = std::min(top, rows - n); left < columns; left += n) {
      const std::int64_t column = std::min(left, columns - n);
      transpose_square<T>({address_of(from.at<T>(column, row)), from.pitch},
                          {address_of(to.at<T>(row, column)), to.pitch}, std::make_index_sequence<lanes<T>>());
    }
}

/// The source is contiguous along the axis `crossed`, and the target along the last.
void transpose(const Transfer &transfer, const Route::Column &column, const ItemBox &box, int crossed) {
  const std::int64_t size = column[source].stride;
  const std::int64_t side = std::max<std::int64_t>(256 / size, 32);
  const ItemBox::Axis down = box.storage[crossed];
  const ItemBox::Axis across = box.last();
  const auto tile = with_size(static_cast<int>(size), [](auto bits) { return &transpose_tile<decltype(bits)>; });
  // Each run of `bands` stands for `side` rows of the target.
  ItemBox bands = box;
  const std::int64_t bands_per_matrix = divide_up(down.extent, side);
  bands.storage[crossed] = {bands_per_matrix, {side, side * down.step[target]}};
  std::rotate(&bands.storage[crossed], &bands.storage[crossed + 1], &bands.storage[box.rank - 1]);
  share_out(transfer.options, box.count() * size, bands.run_count(), [&](std::int64_t band, std::int64_t end) {
    bands.for_each_run(band, end, [&](const Run &from, const Run &to) {
      const std::int64_t rows = std::min(side, down.extent - band++ % bands_per_matrix * side);
      for (std::int64_t left = 0; left < across.extent; left += side)
        tile({transfer.data[source].locate(column[source], from[left]), across.step[source] * size},
             {transfer.data[target].locate(column[target], to[left]), down.step[target] * size}, rows,
             std::min(side, across.extent - left));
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
  const bool has_whole_rows = last.step == Both<std::int64_t>{1, 1};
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
  if (!crossed || last.step[target] != 1 || box.storage[*crossed].step[source] != 1 ||
      !all_sizes([](std::int64_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }))
    return false;
  for (const Route::Column &column : columns)
    transpose(transfer, column, box, *crossed);
  return true;
}

} // namespace ravel::jit
