// CUB's algorithms on f32, behind one signature. A null `scratch` asks only how many bytes it needs.

#include "bench/gpu/cub.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

using bench::CubCall;

namespace {
cudaStream_t stream_of(const CubCall &c) { return static_cast<cudaStream_t>(c.stream); }
} // namespace

extern "C" {
int cub_reduce(CubCall &c) {
  return cub::DeviceReduce::Sum(c.scratch, c.scratch_bytes, c.in, c.out, c.count, stream_of(c));
}

int cub_scan(CubCall &c) {
  return cub::DeviceScan::InclusiveSum(c.scratch, c.scratch_bytes, c.in, c.out, c.count, stream_of(c));
}

int cub_sort(CubCall &c) {
  return cub::DeviceRadixSort::SortKeys(c.scratch, c.scratch_bytes, c.in, c.out, c.count, 0, 32, stream_of(c));
}

int cub_sum_rows(CubCall &c) {
  return cub::DeviceSegmentedReduce::Sum(c.scratch, c.scratch_bytes, c.in, c.out, c.count, c.offsets, c.offsets + 1,
                                         stream_of(c));
}
}
