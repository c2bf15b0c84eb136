#pragma once

#include "jit/executable.h"
#include "jit/launch/staging.h"
#include "lib/overlap.h"

#include <ravel/result.h>

#include <atomic>
#include <mutex>

namespace ravel::detail {

/// A kernel compiled for one signature and one set of answers about a launch.
class Variant {
public:
  std::shared_ptr<const ir::Function> traced;
  std::shared_ptr<const jit::Program> program;
  std::shared_ptr<const jit::Executable> executable;
};

} // namespace ravel::detail

namespace ravel::jit {

/// A kernel traced for one set of argument types, layouts and constants, and one target. At each launch it checks the
/// data, finds out what may be assumed of it, and runs the variant that was compiled for those assumptions.
class Signature {
public:
  Signature(Function tidied, std::span<const Argument> arguments, Target target, const Options &options,
            std::atomic<std::size_t> &compilations);

  Result launch(Device device, std::span<const Argument> arguments);
  std::shared_ptr<const Variant> specialize(std::span<const Argument> arguments);

  const Function &traced() const { return *traced_; }

private:
  struct Call;
  struct Stride {
    Path array;
    int axis;
  };
  struct Compiled {
    std::vector<std::uint8_t> answers;
    std::map<Path, Path> same_as;
    std::shared_ptr<const Variant> variant;
  };

  void check_memory_spaces(const Call &call, Device device) const;
  void examine(Call &call) const;
  void find_aliases(Call &call) const;
  const std::shared_ptr<const Variant> &variant_for(Call &call);
  std::shared_ptr<const Variant> compile(const Call &call) const;
  Diagnostic about(const Path &path, Diagnostic diagnostic) const;

  std::shared_ptr<const Function> traced_;
  std::vector<Type> types_;
  Target target_;
  Options options_;
  std::atomic<std::size_t> &compilations_;
  LaunchAnalysis analysis_;
  StagingPlans staging_;
  bool stages_any_;
  bool waits_;
  std::vector<LeafUse> borrowed_leaves_;
  OverlapCheck overlaps_;
  std::vector<Path> in_arrays_; ///< the nodes of Array arguments that generated code reads or writes
  std::vector<Stride> strides_; ///< those that are worth compiling in when they are 1

  std::mutex mutex_;
  std::deque<Compiled> variants_;
};

} // namespace ravel::jit
