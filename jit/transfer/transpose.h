#pragma once

#include <cstdint>

namespace ravel::jit {

/// A matrix in host memory, with the bytes from one row to the next.
struct Matrix {
  std::int64_t first;
  std::int64_t pitch;
};

constexpr bool can_transpose(std::int64_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

/// For elements of `size` bytes. `rows` and `columns` are those of the target.
void transpose(std::int64_t size, Matrix from, Matrix to, std::int64_t rows, std::int64_t columns);

} // namespace ravel::jit
