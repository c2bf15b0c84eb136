#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace ptxsim {

/// Counts the 32-byte sectors of global memory that a block's warps request. Lanes do not run in step here, so one
/// request is taken to be the nth run of an instruction by each lane since it last met other lanes.
class SectorCounter {
public:
  explicit SectorCounter(std::size_t threads) : histories_(threads) {}

  void record(unsigned thread, const void *instruction, std::uint64_t address);
  /// The thread has come through a barrier or a warp operation.
  void meet(unsigned thread);
  /// Gives the block's count, and starts again.
  std::uint64_t finish_block();

private:
  struct History {
    std::uint32_t meetings = 0;
    std::map<const void *, std::uint32_t> runs;
  };
  struct Request {
    std::uint32_t warp, meetings, run;
    std::uintptr_t instruction;
    std::uint64_t sector;

    auto operator<=>(const Request &) const = default;
  };

  std::vector<History> histories_;
  std::vector<Request> requests_;
};

} // namespace ptxsim
