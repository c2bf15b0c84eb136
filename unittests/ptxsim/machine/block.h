#pragma once

#include "machine/launch.h"
#include "machine/race_detector.h"
#include "machine/random.h"
#include "machine/scratch.h"
#include "machine/sector_counter.h"

#include <deque>

namespace ptxsim {

class Block;

/// The private storage of a thread, which it holds only between its first instruction and its exit.
struct Frame {
  std::vector<Register> registers;
  Scratch local;
};

struct Thread {
  Register *registers = nullptr;
  Block *block = nullptr;
  Frame *frame = nullptr;
  const Instruction *next = nullptr; ///< While the thread waits, the instruction that it waits in.
  Dim3 position{};
  unsigned index = 0;
  std::uint32_t awaited = 0; ///< The lane mask or the barrier number that it waits with.

  std::uint64_t executed = 0;

  unsigned lane() const { return index % warp_size; }
  Register &operand(const Instruction &instruction, std::size_t i) const { return registers[instruction.operands[i]]; }
};

struct Warp {
  std::uint32_t live = 0, waiting = 0;
  std::uint32_t members = 0;              ///< The lanes that take part in the operation being completed.
  std::array<Register, warp_size> offers; ///< What each waiting lane brought to it.
};

/// Runs the threads of one block at a time, in short turns of random length and order.
class Block {
public:
  Block(const Launch &launch, MemoryView &memory, Random &random);

  void run(Dim3 position);
  const LaunchCounts &counts() const { return counts_; }

  // A handler that calls one of these three returns null. When a wait ends, the instruction's `inner` handler runs.
  void exit(Thread &thread);
  void wait_for_block(Thread &thread, const Instruction &instruction, std::uint32_t barrier, bool vote);
  void wait_for_warp(Thread &thread, const Instruction &instruction, std::uint32_t mask, Register offer);

  Warp &warp_of(const Thread &thread) { return warps_[thread.index / warp_size]; }
  unsigned live_threads() const { return live_; }
  unsigned barrier_votes() const { return votes_; }

  const Launch &launch;
  MemoryView &global;
  Scratch shared;
  RaceDetector races;
  std::optional<SectorCounter> sectors;

private:
  void reset();
  Thread &take_ready_thread();
  void start(Thread &thread);
  void run_turn(Thread &thread);
  void resume(Thread &thread);
  void release_barrier_if_complete();
  void release_warp_if_complete(const Thread &thread);
  [[noreturn]] void report_deadlock() const;
  [[noreturn]] void report(const Thread &thread, const Instruction &instruction, const Error &error) const;

  Random &random_;
  Dim3 position_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<Thread *> ready_, at_barrier_;
  std::deque<Frame> frames_;
  std::vector<Frame *> spare_frames_;
  unsigned live_ = 0, votes_ = 0;
  LaunchCounts counts_;
};

} // namespace ptxsim
