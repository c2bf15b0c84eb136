#pragma once

// Host data that a target cannot work on in place is packed into columns, and what was written is copied back.

#include "kernels-ir/launch_analysis.h"
#include "lib/allocation.h"

#include <ravel/device.h>

namespace ravel::jit {

using namespace ir;

/// By argument: the layout of its staged copy, which has only what the kernel uses, or nothing if it is used in place.
using StagingPlans = std::vector<std::optional<Plan>>;

StagingPlans plan_staging(const Usage &usage, std::span<const Argument> arguments, Target target);

/// Whether any of an argument's buffers is on a GPU.
bool is_device_array(const Argument &argument);

/// The staged copies of one launch. They share one block. A small block for a GPU has an image on the host, so
/// that each direction is one transfer, and a large one is filled and emptied in parcels.
class Staging {
public:
  /// In the order of the block, so that what goes up and what comes down are each contiguous.
  enum class Traffic : std::uint8_t { up, both, down };

  /// Packs and uploads.
  Staging(const StagingPlans &plans, const LaunchAnalysis &analysis, std::span<const Data> arguments,
          std::span<const std::int64_t> inputs, const std::map<Path, Path> &same_as, MemorySpace &space);

  /// The staged copy of an argument, with the addresses that the kernel sees.
  Data on_device(int argument);
  /// Downloads the written leaves and copies them into the arguments.
  void write_back() const;

  /// Which way each staged leaf would go. It copies nothing.
  static std::map<Path, Traffic> foresee(const StagingPlans &plans, const LaunchAnalysis &analysis,
                                         std::span<const Data> arguments, std::span<const std::int64_t> inputs,
                                         const std::map<Path, Path> &same_as) {
    Staging empty(plans, analysis.usage, arguments, same_as);
    empty.classify_leaves(analysis, inputs);
    std::erase_if(empty.traffic_, [&](const auto &entry) { return !plans[entry.first.argument]; });
    return std::move(empty.traffic_);
  }

private:
  Staging(const StagingPlans &plans, const Usage &usage, std::span<const Data> arguments,
          const std::map<Path, Path> &same_as)
      : plans_(plans), usage_(usage), arguments_(arguments), same_as_(same_as), space_(host_memory()) {}

  void classify_leaves(const LaunchAnalysis &analysis, std::span<const std::int64_t> inputs);
  void allocate();
  Path owner_of(const Path &leaf) const;
  Path path_of(int argument, int number) const;
  Traffic traffic_of(const Path &node) const;
  MemorySpace &filled_space() const { return image_ ? host_memory() : space_; }

  const StagingPlans &plans_;
  const Usage &usage_;
  std::span<const Data> arguments_;
  const std::map<Path, Path> &same_as_;
  MemorySpace &space_;
  std::vector<ArrayData> copies_; ///< in the image if there is one, and otherwise in the block
  std::vector<std::vector<std::int64_t>> device_slots_;
  std::map<Path, Traffic> traffic_; ///< of leaves that own their column; offsets only go up
  std::shared_ptr<void> block_;
  std::shared_ptr<void> image_;
  std::array<std::int64_t, 3> ends_{}; ///< of each kind of traffic in the block
};

} // namespace ravel::jit
