#pragma once

#include "kernels-ir/analysis/races.h"
#include "kernels-ir/analysis/usage.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {

/// What each launch finds out about a prepared function, from its inputs alone.
class LaunchAnalysis {
public:
  explicit LaunchAnalysis(Function prepared);
  LaunchAnalysis(const LaunchAnalysis &) = delete;
  LaunchAnalysis &operator=(const LaunchAnalysis &) = delete;

  const Function function;
  const Survey survey;
  const Usage usage;

  /// The questions are whether a check passes, and whether a group of updates keeps to the iterations' own places.
  std::size_t question_count() const { return checks_.size() + undecided_updates_.size(); }
  /// Throws for a race. Any answer may be changed to false and the code will still be right.
  void answer(std::span<const std::int64_t> inputs, std::span<std::uint8_t> answers) const;
  Assumptions assumptions(std::span<const std::uint8_t> answers) const;

  /// Whether two leaves that are the same memory are safe, because each iteration touches only its own index.
  bool may_share_memory(const Path &a, const Path &b, std::span<const std::int64_t> inputs) const;
  /// Of a value that is known at launch.
  std::int64_t value_of(Id id, std::span<const std::int64_t> inputs) const;

private:
  struct Updates {
    Ownership ownership;
    std::vector<Id> ids;
  };

  void find_updates();
  /// Those that do not hold for these inputs.
  void withdraw_answers(std::span<const std::int64_t> inputs, std::span<std::uint8_t> answers) const;

  std::map<Path, std::vector<const Access *>> accesses_;
  std::vector<Id> checks_;
  std::vector<Updates> undecided_updates_;
  std::set<Id> shared_updates_;
  Intervals intervals_;
  RaceFinder races_;
  bool chooses_block_size_;
};

} // namespace ravel::ir
