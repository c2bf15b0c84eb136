#pragma once

#include "kernels-ir/analysis/ownership.h"

namespace ravel::ir {

/// Finds parallel loops in which one iteration is certain to read what another writes, as `a[i] = a[i - 1]` does.
/// It tries the first and last iterations and reports only a pair that it can name, so it has no false alarms.
class RaceFinder {
public:
  explicit RaceFinder(const Survey &survey);

  /// Throws for a race at a launch with these inputs.
  void check(std::span<const std::int64_t> inputs) const;

private:
  struct Suspect {
    const Access *read;
    const Access *write;
    std::vector<Id> read_indices;
    std::vector<Id> write_indices;
    std::vector<std::pair<std::size_t, Monomial>> solvable; ///< subscripts of the write that each give one index
    Intervals intervals;
    bool has_literal_shifts; ///< no subscript depends on an argument
  };

  void consider(const Access &read, const Access &write);
  bool is_witness(const Suspect &suspect, std::span<const std::int64_t> inputs, bool at_last) const;

  const Survey &survey_;
  std::vector<Suspect> suspects_;
};

} // namespace ravel::ir
