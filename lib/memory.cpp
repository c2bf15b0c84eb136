#include "lib/memory.h"

#include "lib/diagnostics.h"
#include "lib/scalar.h"

#include <ravel/device.h>

#include <fmt/format.h>

#include <sys/mman.h>

#include <cstdlib>

namespace ravel {
namespace detail {
namespace {

/// A large buffer fills several times faster in huge pages, which many systems give only on request.
void prefer_huge_pages(void *memory, std::int64_t bytes) {
  constexpr std::int64_t huge_page = 2 << 20;
  const std::int64_t first = round_up(address_of(memory), huge_page);
  if (bytes >= 2 * huge_page)
    madvise(pointer_at(first), address_of(memory) + bytes - first, MADV_HUGEPAGE);
}

class HostMemory final : public MemorySpace {
public:
  std::string name() const override { return "cpu"; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const std::size_t whole_lines = round_up(static_cast<std::int64_t>(bytes) + 1, buffer_alignment);
    void *memory = std::aligned_alloc(buffer_alignment, whole_lines);
    if (!memory)
      fail(Fault::too_large, fmt::format("the host has no room for {} bytes", bytes));
    prefer_huge_pages(memory, static_cast<std::int64_t>(bytes));
    return {memory, std::free};
  }

  void upload(std::int64_t to, const void *from, std::size_t bytes) override {
    std::memcpy(pointer_at(to), from, bytes);
  }
  void download(void *to, std::int64_t from, std::size_t bytes) override { std::memcpy(to, pointer_at(from), bytes); }
  void wait() override {}
};

} // namespace

MemorySpace &host_memory() {
  static auto *const memory = new HostMemory;
  return *memory;
}

} // namespace detail

std::string Device::name() const { return memory_->name(); }
void Device::wait() const { memory_->wait(); }

} // namespace ravel
