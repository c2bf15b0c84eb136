#pragma once

// How the hand-written kernels of bench/gpu/peers are launched.

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// An `int`, a `float`, or a pointer to a copy on the GPU of some host memory, which gets the results.
struct CudaParameter {
  CudaParameter(std::int64_t number) : word(static_cast<std::uint32_t>(number)) {}
  CudaParameter(float number) : word(std::bit_cast<std::uint32_t>(number)) {}
  template <class T> CudaParameter(std::vector<T> &items) : pieces{bytes_of(items)}, may_change(true) {}
  template <class T> CudaParameter(const std::vector<T> &items) : pieces{bytes_of(items)} {}
  /// The rows lie one after another on the GPU.
  template <class T> CudaParameter(std::vector<std::vector<T>> &rows) : may_change(true) {
    for (std::vector<T> &row : rows)
      pieces.push_back(bytes_of(row));
  }

  /// What a kernel of Ravel's would return. Each run zeroes it first, and waits for it.
  template <class T> static CudaParameter result(T &object) {
    CudaParameter parameter(0.0f);
    parameter.pieces = {{reinterpret_cast<std::uint8_t *>(&object), sizeof(T)}};
    parameter.is_result = true;
    return parameter;
  }

  std::uint64_t word = 0;
  std::vector<std::span<std::uint8_t>> pieces;
  bool may_change = false;
  bool is_result = false;

private:
  template <class T> static std::span<std::uint8_t> bytes_of(const std::vector<T> &items) {
    return {reinterpret_cast<std::uint8_t *>(const_cast<T *>(items.data())), items.size() * sizeof(T)};
  }
};

/// The fewest blocks that hold so many threads, with x first.
struct CudaGrid {
  CudaGrid(std::int64_t count) : threads{count}, block{256} {}
  CudaGrid(std::vector<std::int64_t> counts, std::vector<unsigned> of_block)
      : threads(std::move(counts)), block(std::move(of_block)) {}

  std::vector<std::int64_t> threads;
  std::vector<unsigned> block;
};

struct CudaLaunch {
  std::string entry;
  CudaGrid grid;
  std::vector<CudaParameter> parameters;
};

struct CudaPeer {
  CudaPeer(std::string name, std::vector<CudaLaunch> steps) : file(std::move(name)), launches(std::move(steps)) {}
  /// One launch of the entry that has the file's name.
  CudaPeer(const std::string &name, const CudaGrid &grid, const std::vector<CudaParameter> &parameters)
      : file(name), launches{{name, grid, parameters}} {}

  std::string file; ///< without `.cu`
  std::vector<CudaLaunch> launches;
};

} // namespace bench
