#pragma once

#include "jit/executable.h"
#include "jit/launch/staging.h"

namespace ravel::jit {

/// One axis of an array whose strides are known only at run time.
struct Stride {
  Path array;
  int axis;
};

/// A kernel compiled for one signature and one set of answers about a launch.
struct Variant {
  std::shared_ptr<const Function> traced;
  std::shared_ptr<const Program> program;
  std::shared_ptr<const Executable> executable;
  /// What differed from the kernel's previous code. Empty for its first.
  std::vector<std::string> causes;
  bool is_from_disk;
};

/// What a signature knows of one argument.
struct Passing {
  const LayoutNode *layout;
  bool read_only;
  bool on_device;
  std::optional<std::int64_t> constant;
};

} // namespace ravel::jit

namespace ravel::detail {

/// What stands behind a `Specialization`: the code that one call would run, and all that was decided on the way.
struct Decisions {
  std::shared_ptr<const jit::Variant> variant;
  std::shared_ptr<const ir::LaunchAnalysis> analysis;
  ir::Assumptions assumptions;
  std::vector<jit::Passing> arguments;
  std::vector<jit::Stride> unit_strides{};
  std::map<ir::Path, ir::Path> same_as{};
  std::map<ir::Path, jit::Staging::Traffic> traffic{}; ///< of the leaves that are staged
};

} // namespace ravel::detail
