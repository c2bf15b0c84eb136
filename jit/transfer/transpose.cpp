#include "jit/transfer/transpose.h"

#include "lib/scalar.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ravel::jit {
namespace {

using namespace detail;

/// A line of each of this many source rows stays in the first cache until all of it has been used.
constexpr std::int64_t columns_per_strip = 256;

template <class T> Matrix part_of(Matrix matrix, std::int64_t row, std::int64_t column) {
  return {matrix.first + row * matrix.pitch + column * std::int64_t{sizeof(T)}, matrix.pitch};
}

/// A square of as many rows as a register has lanes. Interleaving its two halves, log2(lanes) times, transposes it.
template <class T, std::size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(Matrix from, Matrix to, std::index_sequence<Lane...>) {
  constexpr std::size_t n = sizeof...(Lane);
  using Row [[gnu::vector_size(n * sizeof(T))]] = T;
  Row rows[n];
  (std::memcpy(&rows[Lane], pointer_at(part_of<T>(from, Lane, 0).first), sizeof(Row)), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
    Row next[n];
#pragma GCC unroll 8
    for (std::size_t k = 0; k < n / 2; ++k) {
      next[2 * k] = __builtin_shufflevector(rows[k], rows[k + n / 2], (Lane / 2 + Lane % 2 * n)...);
      next[2 * k + 1] = __builtin_shufflevector(rows[k], rows[k + n / 2], (Lane / 2 + Lane % 2 * n + n / 2)...);
    }
    ((rows[Lane] = next[Lane]), ...);
  }
  (std::memcpy(pointer_at(part_of<T>(to, Lane, 0).first), &rows[Lane], sizeof(Row)), ...);
}

/// In squares of `N`, which the matrix is at least. The last square of each direction overlaps the one before it.
template <class T, std::int64_t N>
[[gnu::always_inline]] inline void transpose_in_squares(Matrix from, Matrix to, std::int64_t rows,
                                                        std::int64_t columns) {
  for (std::int64_t strip = 0; strip < columns; strip += columns_per_strip)
    for (std::int64_t top = 0, right = std::min(strip + columns_per_strip, columns); top < rows; top += N)
      for (std::int64_t left = strip, row = std::min(top, rows - N); left < right; left += N) {
        const std::int64_t column = std::min(left, columns - N);
        transpose_square<T>(part_of<T>(from, column, row), part_of<T>(to, row, column), std::make_index_sequence<N>());
      }
}

template <class T>
[[gnu::target("avx512f")]] void transpose_with_avx512(Matrix from, Matrix to, std::int64_t rows, std::int64_t columns) {
  transpose_in_squares<T, 64 / sizeof(T)>(from, to, rows, columns);
}

template <class T>
[[gnu::target("avx2")]] void transpose_with_avx2(Matrix from, Matrix to, std::int64_t rows, std::int64_t columns) {
  transpose_in_squares<T, 32 / sizeof(T)>(from, to, rows, columns);
}

template <class T> void transpose_elements(Matrix from, Matrix to, std::int64_t rows, std::int64_t columns) {
  const std::int64_t shortest = std::min(rows, columns) * std::int64_t{sizeof(T)};
  // A wide square of smaller elements has more rows than there are registers.
  if constexpr (sizeof(T) >= 4) {
    if (shortest >= 64 && __builtin_cpu_supports("avx512f"))
      return transpose_with_avx512<T>(from, to, rows, columns);
    if (shortest >= 32 && __builtin_cpu_supports("avx2"))
      return transpose_with_avx2<T>(from, to, rows, columns);
  }
  if (shortest >= 16)
    return transpose_in_squares<T, 16 / sizeof(T)>(from, to, rows, columns);
  for (std::int64_t row = 0; row < rows; ++row)
    for (std::int64_t column = 0; column < columns; ++column)
      std::memcpy(pointer_at(part_of<T>(to, row, column).first), pointer_at(part_of<T>(from, column, row).first),
                  sizeof(T));
}

} // namespace

void transpose(std::int64_t size, Matrix from, Matrix to, std::int64_t rows, std::int64_t columns) {
  with_size(static_cast<int>(size), []<class Bits>(Bits) { return transpose_elements<Bits>; })(from, to, rows, columns);
}

} // namespace ravel::jit
