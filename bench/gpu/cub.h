#pragma once

#include <cstddef>

namespace bench {

/// What the functions of cub.cu take. They return a `cudaError_t`.
struct CubCall {
  const float *in;
  float *out;
  int count; ///< of items, or of rows
  const int *offsets;
  void *stream;
  void *scratch = nullptr;
  std::size_t scratch_bytes = 0;
};

} // namespace bench
