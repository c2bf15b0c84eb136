#include "jit/cuda/allocator.h"

#include <fmt/format.h>

namespace ravel::jit {

Allocator::Allocator(const CudaContext &context, Timeline &timeline) : context_(context), timeline_(timeline) {
  if (!driver().cuMemPoolCreate.unchecked || context.attribute(cu::attribute_pools) == 0)
    return;
  // A pool of our own, since the default one is shared and hands its idle memory back at every wait.
  cu::PoolProperties properties{.device = context.device};
  driver().cuMemPoolCreate(&pool_, &properties);
  std::uint64_t keep_all = UINT64_MAX;
  driver().cuMemPoolSetAttribute(pool_, cu::pool_release_threshold, &keep_all);
}

std::shared_ptr<void> Allocator::try_allocate(MemoryKind kind, std::size_t bytes, Lane &lane, MemorySpace &counted_in) {
  if (bytes > PTRDIFF_MAX / 2)
    return nullptr;
  // The driver refuses 0 bytes, and an atomic on a byte touches the whole word around it.
  const auto whole_words = static_cast<std::size_t>(round_up(std::max<std::int64_t>(bytes, 1), 4));
  const auto owner = std::make_shared<Owner>(*this, counted_in, bytes, std::list<Block>{{kind, 0, whole_words}});
  Block block = owner->block.front();
  const auto succeeds = [](const auto &call, auto... arguments) {
    return call.succeeds_unless(cu::out_of_memory, arguments...);
  };
  if (kind == MemoryKind::pinned) {
    void *pointer = nullptr;
    if (!succeeds(driver().cuMemHostAlloc, &pointer, block.bytes, cu::pinned_for_all_contexts))
      return nullptr;
    block.address = address_of(pointer);
  } else if (kind == MemoryKind::managed) {
    if (!succeeds(driver().cuMemAllocManaged, &block.address, block.bytes, cu::managed_for_all_streams))
      return nullptr;
  } else if (!(pool_ ? succeeds(driver().cuMemAllocFromPoolAsync, &block.address, block.bytes, pool_, lane.stream)
                     : succeeds(driver().cuMemAlloc_v2, &block.address, block.bytes))) {
    return nullptr;
  }
  counted_in.count(&Counters::allocations, bytes);
  owner->block.front() = block;
  std::shared_ptr<void> memory(owner, pointer_at(static_cast<std::int64_t>(block.address)));
  if (const ByteAccess whole{address_of(memory.get()), static_cast<std::int64_t>(block.bytes), true};
      pool_ && kind == MemoryKind::device)
    timeline_.record(lane, {&whole, 1});
  return memory;
}

Diagnostic Allocator::no_room(MemoryKind kind, std::size_t bytes, const Counters &counters) const {
  std::size_t free = 0;
  std::size_t total = 0;
  driver().cuMemGetInfo_v2(&free, &total);
  return {.fault = Fault::out_of_memory,
          .reason = kind == MemoryKind::pinned
                        ? fmt::format("the host is out of memory that can be pinned: {} bytes were asked for", bytes)
                        : fmt::format("{} is out of memory: {} bytes were asked for, {} of its {} are free, and Ravel "
                                      "holds {}",
                                      context_.name, bytes, free, total, counters.live_bytes()),
          .advice = "drop arrays that are no longer needed, or work on the data in parts"};
}

Allocator::Owner::~Owner() {
  if (block.front().address == 0)
    return;
  counted_in.count(&Counters::frees, counted_bytes);
  if (may_call_driver())
    allocator.drop(block);
}

void Allocator::drop(std::list<Block> &one) {
  const Block &block = one.front();
  const auto free_in_order = [&] {
    timeline_.free_in_order(static_cast<std::int64_t>(block.address), static_cast<std::int64_t>(block.bytes));
  };
  if (pool_ && block.kind == MemoryKind::device && context_.release(free_in_order))
    return;
  // The other frees may wait for the whole GPU, or may not wait even for work that uses the memory.
  const std::lock_guard lock(mutex_);
  dropped_bytes_ += block.bytes;
  dropped_.splice(dropped_.end(), one);
}

bool Allocator::is_hoarding() {
  const std::lock_guard lock(mutex_);
  return dropped_bytes_ > (256 << 20) || dropped_.size() > 4096;
}

void Allocator::free_dropped() {
  std::list<Block> blocks;
  if (const std::lock_guard lock(mutex_); !dropped_.empty() && timeline_.is_idle()) {
    blocks.swap(dropped_);
    dropped_bytes_ = 0;
  }
  for (const Block &block : blocks)
    if (block.kind == MemoryKind::pinned)
      driver().cuMemFreeHost.unchecked(pointer_at(static_cast<std::int64_t>(block.address)));
    else
      driver().cuMemFree_v2.unchecked(block.address);
}

void Allocator::trim_pool() const {
  if (pool_)
    driver().cuMemPoolTrimTo(pool_, 0);
}

} // namespace ravel::jit
