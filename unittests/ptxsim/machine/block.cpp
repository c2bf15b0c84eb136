#include "machine/block.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ptxsim {
namespace {

// Short enough to split a load from its store now and then, so that a missing atomic loses updates.
constexpr unsigned longest_turn = 256;

// Taking turns among a few threads keeps their registers in the cache.
constexpr unsigned threads_in_rotation = 4;
constexpr unsigned turns_per_free_choice = 64;

bool guard_holds(const Thread &thread, const Instruction &instruction) {
  const Register &guard = thread.registers[instruction.guard];
  if (guard.undefined & 1) [[unlikely]]
    undefined_behaviour("a branch or guard depends on an undefined value");
  return (guard.bits & 1) != instruction.guard_negated;
}

} // namespace

Block::Block(const Launch &launch, MemoryView &memory, Random &random)
    : launch(launch), global(memory), races(launch.kernel.static_shared_bytes + launch.dynamic_shared_bytes),
      random_(random), threads_(launch.block.volume()), warps_((threads_.size() + warp_size - 1) / warp_size) {
  for (unsigned index = 0; index < threads_.size(); ++index)
    threads_[index] = {.block = this, .position = launch.block.position_of(index), .index = index};
  if (launch.counts_sectors)
    sectors.emplace(threads_.size());
}

void Block::run(Dim3 position) {
  position_ = position;
  reset();
  while (!ready_.empty())
    run_turn(take_ready_thread());
  if (live_ != 0)
    report_deadlock();
  if (sectors)
    counts_.sectors += sectors->finish_block();
}

void Block::reset() {
  shared.reset(launch.kernel.static_shared_bytes + launch.dynamic_shared_bytes);
  races.pass_block_barrier();
  live_ = threads_.size();
  for (Thread &thread : threads_) {
    warp_of(thread).live |= 1U << thread.lane();
    ready_.push_back(&thread);
    std::swap(ready_.back(), ready_[random_.below(ready_.size())]);
  }
}

Thread &Block::take_ready_thread() {
  // The occasional free choice lets a thread that spins on another see it make progress.
  const bool free_choice = ready_.size() < threads_in_rotation || random_.below(turns_per_free_choice) == 0;
  const unsigned depth = random_.below(free_choice ? ready_.size() : threads_in_rotation);
  std::swap(ready_.back(), ready_[ready_.size() - 1 - depth]);
  Thread &thread = *ready_.back();
  ready_.pop_back();
  if (!thread.frame)
    start(thread);
  return thread;
}

void Block::start(Thread &thread) {
  if (spare_frames_.empty())
    spare_frames_.push_back(&frames_.emplace_back());
  thread.frame = spare_frames_.back();
  spare_frames_.pop_back();
  thread.frame->registers = launch.kernel.initial_registers;
  thread.frame->local.reset(launch.kernel.local_bytes);
  thread.registers = thread.frame->registers.data();
  thread.next = launch.kernel.code.data();
  thread.executed = 0;

  const Position position{thread.position, launch.block, position_, launch.grid, thread.lane()};
  Register *slot = &thread.registers[first_special_slot];
  for (const SpecialRegister &special : special_registers)
    *slot++ = {special.value(position), 0};
}

void Block::run_turn(Thread &thread) {
  const unsigned length = 1 + random_.below(longest_turn);
  const Instruction *next = thread.next;
  unsigned steps = 0;
  try {
    if (counts_.instructions > launch.instruction_limit)
      fail(CUDA_ERROR_LAUNCH_TIMEOUT, "still running after {} instructions", launch.instruction_limit);
    for (; next && steps < length; ++steps)
      next = next->guard == discard_slot || guard_holds(thread, *next) ? next->run(thread, *next) : next + 1;
  } catch (const Error &error) {
    report(thread, next ? *next : *thread.next, error);
  }
  counts_.instructions += steps;
  thread.executed += steps;
  counts_.longest_thread = std::max(counts_.longest_thread, thread.executed);
  if (next) {
    thread.next = next;
    ready_.push_back(&thread);
  }
}

void Block::resume(Thread &thread) {
  if (sectors)
    sectors->meet(thread.index);
  thread.next = thread.next->inner(thread, *thread.next);
  ready_.push_back(&thread);
  std::swap(ready_.back(), ready_[random_.below(ready_.size())]);
}

void Block::exit(Thread &thread) {
  spare_frames_.push_back(std::exchange(thread.frame, nullptr));
  --live_;
  Warp &warp = warp_of(thread);
  warp.live &= ~(1U << thread.lane());
  for (std::uint32_t lanes = warp.waiting; lanes != 0; lanes &= (lanes - 1) & warp.waiting)
    release_warp_if_complete(threads_[thread.index - thread.lane() + std::countr_zero(lanes)]);
  release_barrier_if_complete();
}

void Block::wait_for_block(Thread &thread, const Instruction &instruction, std::uint32_t barrier, bool vote) {
  if (!at_barrier_.empty()) {
    const Thread &first = *at_barrier_.front();
    const bool must_match = instruction.aligned || first.next->aligned;
    if (first.awaited != barrier || first.next->inner != instruction.inner ||
        (must_match && first.next != &instruction))
      undefined_behaviour("divergent barrier: thread {} waits at another, on line {}", first.index, first.next->line);
  }
  thread.next = &instruction;
  thread.awaited = barrier;
  votes_ += vote;
  at_barrier_.push_back(&thread);
  release_barrier_if_complete();
}

void Block::release_barrier_if_complete() {
  if (at_barrier_.size() != live_)
    return;
  races.pass_block_barrier();
  for (Thread *thread : at_barrier_)
    resume(*thread);
  at_barrier_.clear();
  votes_ = 0;
}

void Block::wait_for_warp(Thread &thread, const Instruction &instruction, std::uint32_t mask, Register offer) {
  if (!(mask >> thread.lane() & 1))
    undefined_behaviour("lane {} is not in its own mask {:#010x}", thread.lane(), mask);
  thread.next = &instruction;
  thread.awaited = mask;
  Warp &warp = warp_of(thread);
  warp.waiting |= 1U << thread.lane();
  warp.offers[thread.lane()] = offer;
  release_warp_if_complete(thread);
}

void Block::release_warp_if_complete(const Thread &thread) {
  Warp &warp = warp_of(thread);
  const std::uint32_t members = thread.awaited & warp.live;
  if (members & ~warp.waiting)
    return;
  Thread *lane_zero = &threads_[thread.index - thread.lane()];
  // A lane that waits with another mask may yet come to this one. If it never does, that is a deadlock.
  for (std::uint32_t lanes = members; lanes != 0; lanes &= lanes - 1) {
    const Thread &other = lane_zero[std::countr_zero(lanes)];
    if (other.awaited != thread.awaited || other.next->inner != thread.next->inner)
      return;
  }
  warp.members = members;
  warp.waiting &= ~members;
  for (std::uint32_t lanes = members; lanes != 0; lanes &= lanes - 1)
    resume(lane_zero[std::countr_zero(lanes)]);
}

void Block::report_deadlock() const {
  // Threads at a barrier can only be held up by one that waits for its warp.
  const Thread &stuck = *std::ranges::find_if(threads_, [&](const Thread &thread) {
    return (warps_[thread.index / warp_size].waiting >> thread.lane() & 1) != 0;
  });
  report(stuck, *stuck.next,
         Error(CUDA_ERROR_LAUNCH_FAILED,
               fmt::format("deadlock: not all live lanes of the mask {:#010x} arrive with that mask and operation",
                           stuck.awaited)));
}

void Block::report(const Thread &thread, const Instruction &instruction, const Error &error) const {
  fail(error.code, "PTX line {}, block ({},{},{}), thread ({},{},{}): {}", instruction.line, position_.x, position_.y,
       position_.z, thread.position.x, thread.position.y, thread.position.z, error.what());
}

} // namespace ptxsim
