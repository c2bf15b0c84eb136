#pragma once

#include "jit/launch/staging.h"

namespace ravel::jit {

/// How large the data of a launch on a GPU is, from what the host knows without reading it.
class ItemCounts {
public:
  ItemCounts() = default;
  ItemCounts(const Usage &usage, std::span<const Argument> arguments, const StagingPlans &staging);

  /// The items of the largest sequence that the kernel reaches, over all its rows. Staged data is given as its copy.
  std::int64_t most(std::span<const Data> placed) const;
  /// Whether all that the kernel reads of the data's structure is offsets, which that number bounds.
  bool bound_offsets() const { return bound_offsets_; }

private:
  std::vector<Path> sequences_;
  bool bound_offsets_ = true;
};

} // namespace ravel::jit
