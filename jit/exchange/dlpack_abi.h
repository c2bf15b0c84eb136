#pragma once

// The memory layout of DLPack 1, under names that cannot clash with an application's dlpack.h.

#include <ravel/device.h>

#include <cstdint>

namespace ravel::dlpack {

constexpr std::uint32_t major_version = 1;
constexpr std::uint64_t read_only_flag = 1;
constexpr std::uint64_t copied_flag = 2;

enum class Memory : std::int32_t { cpu = 1, cuda = 2, pinned = 3, managed = 13 };
enum class Code : std::uint8_t { signed_int = 0, unsigned_int = 1, ieee = 2, bfloat = 4, complex = 5, boolean = 6 };

struct Place {
  Memory memory = Memory::cpu;
  std::int32_t id = 0;
};

struct Dtype {
  Code code;
  std::uint8_t bits;
  std::uint16_t lanes;

  bool operator==(const Dtype &) const = default;
};

struct Tensor {
  void *data;
  Place place;
  std::int32_t rank;
  Dtype dtype;
  std::int64_t *shape;
  std::int64_t *strides; ///< in items; null for row-major
  std::uint64_t byte_offset;
};

struct Unversioned {
  Tensor tensor;
  void *context;
  void (*deleter)(Unversioned *);
};

struct Versioned {
  std::uint32_t major;
  std::uint32_t minor;
  void *context;
  void (*deleter)(Versioned *);
  std::uint64_t flags;
  Tensor tensor;
};

RAVEL_API Place place_of(const Device &device);

} // namespace ravel::dlpack
