#pragma once

#include "error.h"

#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

namespace ptxsim {

enum class Access { read, write };

struct FreeBytes {
  void operator()(void *bytes) const { std::free(bytes); }
};

/// Spoils host memory that is about to be freed, so that a late reader notices.
void poison_before_free(void *bytes, std::size_t size);

/// Each context has a device number of its own. A primary context's is that of its GPU, and one that the application
/// creates has a multiple of this added.
inline constexpr int most_gpus = 64;
constexpr int gpu_of(int device) { return device % most_gpus; }

struct Allocation {
  enum class Kind { device, pooled, pinned, managed, module_variable };

  Kind kind;
  int device;
  std::uint64_t address;
  std::size_t size;
  std::unique_ptr<std::uint8_t[], FreeBytes> bytes;
  bool ready = true;    ///< False until the stream reaches an asynchronous allocation.
  bool freeing = false; ///< True once an asynchronous free is queued.
  CUmemoryPool pool{};

  bool is_in_host_memory() const { return kind == Kind::pinned || kind == Kind::managed; }

  bool covers(std::uint64_t start, std::size_t length) const {
    return start - address < size && length <= size - (start - address);
  }
};

/// The unified address space: device memory of every device, and pinned and managed memory.
class GlobalMemory {
public:
  /// Poisons the memory. Device addresses are never reused, so an access after a free always faults.
  Allocation &allocate(Allocation::Kind kind, int device, std::size_t size);
  void release(std::uint64_t address);
  void release_all_of(int device);

  /// The allocation that holds `address`, or null.
  Allocation *find(std::uint64_t address);

  /// Says where a bad address lies in relation to the allocations.
  std::string describe(std::uint64_t address) const;

  const std::map<std::uint64_t, Allocation> &allocations() const { return allocations_; }
  std::size_t bytes_on(int device) { return device_bytes_[gpu_of(device)]; }

  static bool is_device_address(std::uint64_t address) { return address >= first_device_address; }

private:
  // Above the 48 bits that a process maps, so that the host crashes if it dereferences one.
  static constexpr std::uint64_t first_device_address = std::uint64_t{0xd} << 48;

  std::map<std::uint64_t, Allocation> allocations_;
  std::map<int, std::size_t> device_bytes_;
  std::uint64_t next_address_ = first_device_address;
};

struct AddressRange {
  std::uint64_t begin = ~std::uint64_t{0}, end = 0;

  void include(std::uint64_t address, std::size_t size) {
    begin = std::min(begin, address);
    end = std::max(end, address + size);
  }
  bool overlaps(const AddressRange &other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
};

/// From the first to the last byte that a piece of work read, and wrote, in one allocation.
struct Footprint {
  AddressRange read, written;
};

/// Global memory as one launch or copy sees it: checks every access and remembers what was touched.
class MemoryView {
public:
  MemoryView(GlobalMemory &memory, int device) : memory_(memory), device_(device) {}

  /// For copies, which may reach any device.
  std::uint8_t *bytes_at(std::uint64_t address, std::size_t size, Access access) {
    return use(find(address, size), address, size, access);
  }

  /// For kernels. The access is aligned and of at most 16 bytes; `site` tells one instruction from another.
  std::uint8_t *kernel_bytes_at(std::uint64_t address, std::size_t size, Access access, bool non_coherent,
                                unsigned site) {
    Touched *&recent = recent_[site % recent_.size()];
    if (!recent || !recent->allocation->covers(address, size)) [[unlikely]]
      recent = &find_for_kernel(address, size);
    if (watch_non_coherent && (non_coherent || access == Access::write))
      check_coherence(*recent, address, size, access);
    return use(*recent, address, size, access);
  }

  std::vector<Footprint> footprints() const;

  /// Set for a kernel that has `ld.global.nc`; others need not pay for the bookkeeping.
  bool watch_non_coherent = false;

private:
  /// One bit for each byte of an aligned group of 16.
  struct ByteMarks {
    std::uint16_t written, read_non_coherently;
  };
  struct Touched {
    Allocation *allocation = nullptr;
    Footprint footprint;
    std::unique_ptr<ByteMarks[], FreeBytes> marks;
  };

  static std::uint8_t *use(Touched &touched, std::uint64_t address, std::size_t size, Access access) {
    (access == Access::write ? touched.footprint.written : touched.footprint.read).include(address, size);
    return &touched.allocation->bytes[address - touched.allocation->address];
  }
  Touched &find(std::uint64_t address, std::size_t size);
  Touched &find_for_kernel(std::uint64_t address, std::size_t size);
  static void check_coherence(Touched &touched, std::uint64_t address, std::size_t size, Access access);

  GlobalMemory &memory_;
  int device_;
  std::map<std::uint64_t, Touched> touched_;
  std::array<Touched *, 128> recent_{};
};

} // namespace ptxsim
