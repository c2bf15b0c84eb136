// The host's memory space.

#include "lib/diagnostics.h"
#include "lib/memory.h"
#include "lib/scalar.h"

#include <fmt/format.h>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <list>
#include <mutex>

namespace ravel::detail {
namespace {

/// From this size on, malloc may return memory to the system, so that each new buffer is faulted in page by page.
constexpr std::size_t large = 128 << 10;

/// A large buffer fills several times faster in huge pages, which many systems give only on request.
void prefer_huge_pages(void *memory, std::int64_t bytes) {
  constexpr std::int64_t huge_page = 2 << 20;
  const std::int64_t first = round_up(address_of(memory), huge_page);
  if (bytes >= 2 * huge_page)
    madvise(pointer_at(first), address_of(memory) + bytes - first, MADV_HUGEPAGE);
}

/// Large sizes come in eight steps per doubling, so that results of nearly one size can share a block.
/// A block has room to align its buffer, since `aligned_alloc` takes several times as long as `malloc`.
std::size_t block_size_for(std::size_t bytes) {
  const std::size_t step = bytes < large ? buffer_alignment : std::bit_floor(bytes) / 8;
  return (std::max<std::size_t>(bytes, 1) + step - 1) / step * step + buffer_alignment;
}

/// Large blocks that were dropped, latest first.
class IdleBlocks {
public:
  std::mutex mutex;

  void *take(std::size_t size) {
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find(blocks_, size, &Block::size);
    if (found == blocks_.end())
      return nullptr;
    void *memory = found->memory.release();
    bytes_ -= size;
    blocks_.erase(found);
    return memory;
  }

  void keep(void *memory, std::size_t size) try {
    Block block{{memory, std::free}, size};
    if (size > most_bytes_)
      return;
    std::list<Block> evicted; // freed after the lock is released
    const std::lock_guard lock(mutex);
    blocks_.push_front(std::move(block));
    for (bytes_ += size; bytes_ > most_bytes_ || blocks_.size() > most_blocks;) {
      bytes_ -= blocks_.back().size;
      evicted.splice(evicted.begin(), blocks_, std::prev(blocks_.end()));
    }
  } catch (const std::bad_alloc &) {
    return; // It has been freed instead.
  }

  void clear() {
    const std::lock_guard lock(mutex);
    blocks_.clear();
    bytes_ = 0;
  }

private:
  struct Block {
    std::unique_ptr<void, void (*)(void *)> memory;
    std::size_t size;
  };

  static constexpr std::size_t most_blocks = 256;
  const std::size_t most_bytes_ = std::min(1L << 30, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8);
  std::list<Block> blocks_;
  std::size_t bytes_ = 0;
};

IdleBlocks &idle_blocks() {
  static auto *const blocks = [] {
    // A child must not inherit the lock from a thread that it does not have.
    const auto unlock = [] { idle_blocks().mutex.unlock(); };
    pthread_atfork([] { idle_blocks().mutex.lock(); }, unlock, unlock);
    return new IdleBlocks;
  }();
  return *blocks;
}

class HostMemory final : public MemorySpace {
public:
  std::string name() const override { return "cpu"; }
  Device device() override { return {*this, Target::cpu(), 0}; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void *memory = bytes < large ? nullptr : idle_blocks().take(block_size_for(bytes));
    if (memory)
      count(&Counters::reused, bytes);
    else
      memory = fresh_block(bytes);
    count(&Counters::allocations, bytes);
    return {pointer_at(round_up(address_of(memory), buffer_alignment)), [this, bytes, memory](void *) {
              count(&Counters::frees, bytes);
              bytes < large ? std::free(memory) : idle_blocks().keep(memory, block_size_for(bytes));
            }};
  }

  void trim() override { idle_blocks().clear(); }

  void zero(std::int64_t to, std::size_t bytes) override {
    count(&Counters::fills, bytes);
    std::fill_n(static_cast<char *>(pointer_at(to)), bytes, 0);
  }

  void upload(std::int64_t to, const void *from, std::size_t bytes) override {
    download(pointer_at(to), address_of(from), bytes);
  }

  void download(void *to, std::int64_t from, std::size_t bytes) override {
    count(&Counters::copies, bytes);
    std::copy_n(static_cast<const char *>(pointer_at(from)), bytes, static_cast<char *>(to));
  }

  void copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) override {
    source.download(pointer_at(to), from, bytes);
  }

  void upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) override {
    for (std::size_t offset = 0; offset < bytes; offset += piece_bytes)
      pack(static_cast<char *>(pointer_at(to)) + offset, offset, std::min(piece_bytes, bytes - offset));
  }

  void download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) override {
    upload_pieces(from, bytes, piece_bytes, unpack);
  }

  void wait() override {}
  void wait_for(std::int64_t /*address*/, std::size_t /*bytes*/) override {}

private:
  void *fresh_block(std::size_t bytes) {
    const auto attempt = [&] { return bytes > PTRDIFF_MAX ? nullptr : std::malloc(block_size_for(bytes)); };
    void *memory = attempt();
    if (!memory) {
      trim();
      memory = attempt();
    }
    if (!memory)
      fail(Fault::out_of_memory, fmt::format("the host is out of memory: it has no room for {} bytes", bytes),
           "drop arrays that are no longer needed, or work on the data in parts");
    prefer_huge_pages(memory, static_cast<std::int64_t>(bytes));
    return memory;
  }
};

} // namespace

MemorySpace &host_memory() {
  static auto *const memory = new HostMemory;
  return *memory;
}

} // namespace ravel::detail
