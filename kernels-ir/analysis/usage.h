#pragma once

#include "kernels-ir/analysis/survey.h"

#include <map>

namespace ravel::ir {

/// A loop's bound that must equal an extent for the loop to reach every element.
struct Coverage {
  Id bound;
  Path array;
  int axis;
};

struct LeafUsage {
  bool read = false;
  bool written = false;
  /// Read by the host before the launch, and handed over as an input.
  bool as_input = false;
  /// So that the kernel never looks at its memory.
  bool only_as_input = true;
  Location where;
  /// For a store that writes every element, provided that all of these hold at launch.
  std::optional<std::vector<Coverage>> overwritten_if;
};

/// What a kernel does with its arguments.
struct Usage {
  explicit Usage(const Survey &survey);

  std::map<Path, LeafUsage> leaves;
  /// By argument and node number: the nodes that generated code goes through. Empty for an argument with none.
  std::vector<std::vector<bool>> reached;
};

} // namespace ravel::ir
