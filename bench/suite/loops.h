#pragma once

#include "bench/suite/data.h"

#include <cstddef>

namespace bench {

/// The workloads as a C++ programmer would write them. loops.cpp is compiled once for each build.
class Loops {
public:
  virtual ~Loops() = default;

  virtual void run(std::vector<Particle> &particles, int threads) const = 0;
  virtual void run(ParticleColumns &particles, int threads) const = 0;
  virtual void run(Bodies &bodies, int threads) const = 0;
  virtual void run(Mandelbrot &image, int threads) const = 0;
  virtual void run(Contracts &contracts, int threads) const = 0;
  virtual void run(Bounds &bounds, int threads) const = 0;
  virtual void run(SmallMatrices &matrices, int threads) const = 0;
  virtual void run(MatrixRows &matrices, int threads) const = 0;
  virtual void run(Stencil &grids, int threads) const = 0;
  virtual void run(NestedCopy &copy, int threads) const = 0;
  virtual void run(RowSums &rows, int threads) const = 0;
  virtual void run(Events &events, int threads) const = 0;
  virtual void run(SparseProduct &product, int threads) const = 0;
  virtual void run(RegionVectors &map, int threads) const = 0;
  virtual void run(RegionOffsets &map, int threads) const = 0;

  // The limits of memory. `stream` reads both, which may be the same, and writes the first back unchanged.
  virtual void stream(void *updated, const void *read, std::int64_t bytes, int threads) const = 0;
  virtual void copy(void *to, const void *from, std::int64_t bytes, int threads) const = 0;
};

} // namespace bench
