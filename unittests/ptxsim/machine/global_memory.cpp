#include "machine/global_memory.h"

#include "ptx/program.h"

#include <cstring>

namespace ptxsim {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t gap_between_allocations = 1 << 20;

} // namespace

void poison_before_free(void *bytes, std::size_t size) {
  // Called through a volatile pointer, or the compiler would drop stores that nothing may legally read.
  static void *(*const volatile fill)(void *, int, std::size_t) = std::memset;
  fill(bytes, poison_byte, size);
}

Allocation &GlobalMemory::allocate(Allocation::Kind kind, int device, std::size_t size) {
  const std::size_t padded = (size / alignment + 1) * alignment;
  std::unique_ptr<std::uint8_t[], FreeBytes> bytes(
      padded > size ? static_cast<std::uint8_t *>(std::aligned_alloc(alignment, padded)) : nullptr);
  if (!bytes)
    fail(CUDA_ERROR_OUT_OF_MEMORY, "the host cannot supply {} bytes", size);
  std::memset(bytes.get(), poison_byte, size);
  auto address = reinterpret_cast<std::uint64_t>(bytes.get());
  if (kind != Allocation::Kind::pinned && kind != Allocation::Kind::managed) {
    address = next_address_;
    next_address_ += padded + gap_between_allocations;
    device_bytes_[gpu_of(device)] += size;
  }
  return allocations_.emplace(address, Allocation{kind, device, address, size, std::move(bytes)}).first->second;
}

void GlobalMemory::release(std::uint64_t address) {
  const auto node = allocations_.extract(address);
  if (node.empty())
    return;
  const Allocation &allocation = node.mapped();
  if (allocation.is_in_host_memory())
    poison_before_free(allocation.bytes.get(), allocation.size);
  else
    device_bytes_[gpu_of(allocation.device)] -= allocation.size;
}

void GlobalMemory::release_all_of(int device) {
  for (auto next = allocations_.begin(); next != allocations_.end();)
    if (const Allocation &allocation = (next++)->second; allocation.device == device)
      release(allocation.address);
}

Allocation *GlobalMemory::find(std::uint64_t address) {
  auto entry = allocations_.upper_bound(address);
  if (entry == allocations_.begin())
    return nullptr;
  Allocation &allocation = (--entry)->second;
  return allocation.covers(address, 1) ? &allocation : nullptr;
}

std::string GlobalMemory::describe(std::uint64_t address) const {
  if (!is_device_address(address)) {
    const auto next = allocations_.upper_bound(address);
    if (next == allocations_.begin() || address - std::prev(next)->first > std::prev(next)->second.size)
      return "not device memory or live pinned memory";
  }
  constexpr std::size_t reach = gap_between_allocations / 2;
  const auto next = allocations_.upper_bound(is_device_address(address) ? address + reach : address);
  if (next != allocations_.begin()) {
    const Allocation &nearest = std::prev(next)->second;
    const auto offset = static_cast<std::int64_t>(address - nearest.address);
    if (offset < static_cast<std::int64_t>(nearest.size + reach))
      return fmt::format("offset {} of an allocation of {} bytes", offset, nearest.size);
  }
  return "freed, or never allocated";
}

MemoryView::Touched &MemoryView::find(std::uint64_t address, std::size_t size) {
  Allocation *allocation = memory_.find(address);
  if (!allocation || !allocation->covers(address, size))
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds access of {} bytes at {:#x} ({})", size, address,
         memory_.describe(address));
  if (!allocation->ready)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "{:#x} is used before the stream that allocates it has got that far", address);
  Touched &touched = touched_[allocation->address];
  touched.allocation = allocation;
  return touched;
}

MemoryView::Touched &MemoryView::find_for_kernel(std::uint64_t address, std::size_t size) {
  Touched &touched = find(address, size);
  const Allocation &allocation = *touched.allocation;
  if (!allocation.is_in_host_memory() && allocation.device != device_)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "{:#x} belongs to device {}, not device {}", address, allocation.device, device_);
  return touched;
}

void MemoryView::check_coherence(Touched &touched, std::uint64_t address, std::size_t size, Access access) {
  // calloc maps zero pages lazily, so a small launch over a large allocation stays cheap.
  if (!touched.marks)
    touched.marks.reset(static_cast<ByteMarks *>(std::calloc(touched.allocation->size / 16 + 1, sizeof(ByteMarks))));
  if (!touched.marks)
    throw std::bad_alloc();
  const std::size_t offset = address - touched.allocation->address;
  ByteMarks &marks = touched.marks[offset / 16];
  (access == Access::write ? marks.written : marks.read_non_coherently) |= ((1U << size) - 1) << offset % 16;
  if (marks.written & marks.read_non_coherently)
    undefined_behaviour("{:#x} is both written and read with ld.global.nc in one launch", address);
}

std::vector<Footprint> MemoryView::footprints() const {
  std::vector<Footprint> result;
  result.reserve(touched_.size());
  for (const auto &[address, touched] : touched_)
    result.push_back(touched.footprint);
  return result;
}

} // namespace ptxsim
