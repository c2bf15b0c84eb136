#pragma once

#include "jit/launch/buffer_uses.h"
#include "jit/launch/growing_list.h"
#include "jit/launch/item_counts.h"
#include "jit/launch/last_launch.h"
#include "jit/launch/variant.h"
#include "lib/overlap.h"

#include <ravel/result.h>

#include <atomic>
#include <mutex>

namespace ravel {
struct Profile;
}

namespace ravel::jit {

/// A kernel traced for one set of argument types, layouts and constants, and one target. At each launch it checks the
/// data, finds out what may be assumed of it, and runs the variant that was compiled for those assumptions.
class Signature : public std::enable_shared_from_this<Signature> {
public:
  /// What all signatures of a kernel share.
  struct Owner {
    const Options options;
    std::atomic<std::size_t> compilations = 0;
  };

  /// `previous` is the signature that the kernel made before this one, or null.
  Signature(Function tidied, std::span<const Argument> arguments, Target target, Owner &owner,
            const Signature *previous);

  Result launch(const Device &device, std::span<const Argument> arguments);
  /// A launch that waits, and adds the times of its phases and its result to `profile`.
  void profile(Device device, std::span<const Argument> arguments, Profile &profile);
  std::shared_ptr<const Decisions> specialize(std::span<const Argument> arguments);
  void check(std::span<const Argument> arguments) const;

  const Function &traced() const { return *traced_; }
  std::span<const Passing> arguments() const { return arguments_; }

private:
  struct Call;
  struct Compiled {
    std::vector<std::uint8_t> answers;
    std::map<Path, Path> same_as;
    std::shared_ptr<const Variant> variant;
  };

  /// Calls `finished(phase, variant)` after each phase.
  template <class Finished>
  Result run(const Device &device, std::span<const Argument> arguments, const Finished &finished);
  Result execute(const Variant &variant, const Device &device, std::span<const Argument> arguments,
                 std::span<const std::int64_t> examined, std::span<const Data> placed) const;
  std::vector<std::string> differences_from(const Signature &previous) const;
  std::vector<std::string> differences_from(const Compiled &previous, const Call &call) const;
  void check_memory_spaces(const Call &call, const Device &device) const;
  /// Finds out all but the analysis's answers.
  void examine(Call &call) const;
  void analyse(Call &call) const;
  void find_aliases(std::span<const Overlap> overlaps, Call &call) const;
  const Compiled *find_variant(Call &call) const;
  const std::shared_ptr<const Variant> &variant_for(Call &call);
  std::shared_ptr<const Variant> compile(const Call &call) const;
  Diagnostic about(const Path &path, Diagnostic diagnostic) const;

  std::shared_ptr<const Function> traced_;
  std::vector<Type> types_;
  Target target_;
  Owner &owner_;
  std::vector<Passing> arguments_;
  std::vector<std::string> causes_; ///< of its first variant
  LaunchAnalysis analysis_;
  StagingPlans staging_;
  bool stages_any_;
  bool waits_;
  std::vector<LeafUse> borrowed_leaves_;
  ItemCounts item_counts_;
  OverlapCheck overlaps_;
  BufferUses buffer_uses_;
  std::vector<Path> in_arrays_;    ///< the nodes of Array arguments that generated code reads or writes
  std::vector<Path> raw_pointers_; ///< the spans and views that it reaches
  std::vector<Stride> strides_;    ///< those that are worth compiling in when they are 1

  std::size_t most_variants_;
  std::mutex compiling_;
  GrowingList<Compiled> variants_;
  LastLaunch last_launch_;
};

inline std::int64_t constant_word(const Argument &argument) {
  const Data data(argument);
  return data.scalar_at(data.layout(), data.root());
}

} // namespace ravel::jit
