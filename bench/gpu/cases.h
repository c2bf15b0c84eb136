#pragma once

// What runs on a GPU, with all data kept there. A contender's `run` only queues its work.

#include "bench/harness/bench.h"
#include "bench/suite/workload.h"

namespace bench {

struct GpuContest {
  double items;
  /// Ravel is first, and the peer that counts are compared with comes next.
  std::vector<Contender> contenders;
  /// Null for an algorithm.
  std::shared_ptr<const Workload> workload{};
};

struct GpuCase {
  enum class Data : std::uint8_t { regular, nested };

  std::string name;
  std::function<GpuContest(const ravel::Device &gpu, std::int64_t size)> make;
  std::int64_t size;
  std::int64_t reduced_size; ///< for the simulator
  Data data = Data::regular;
  bool times_compiling = true;
};

std::vector<GpuCase> gpu_cases();

GpuContest workload_contest(const ravel::Device &gpu, Workload workload);

GpuContest reduce_contest(const ravel::Device &gpu, std::int64_t count);
GpuContest scan_contest(const ravel::Device &gpu, std::int64_t count);
GpuContest sort_contest(const ravel::Device &gpu, std::int64_t count);
/// Sums of rows whose lengths are drawn from 0 up to `longest`.
GpuContest rows_contest(const ravel::Device &gpu, std::int64_t items, int longest);

/// A copy within the GPU that reads and writes so many bytes in all.
Contender device_copy(const ravel::Device &gpu, std::int64_t traffic);

} // namespace bench
