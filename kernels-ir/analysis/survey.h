#pragma once

// Facts about a function that still has references, shared by the analyses that a launch relies on.

#include "kernels-ir/ir/ir.h"

#include <map>

namespace ravel::ir {

/// A load, store or update.
struct Access {
  struct Subscript {
    Id index; ///< without its check
    Id array; ///< the reference that it indexes
    int axis;
  };
  Id id;
  Path leaf;
  std::vector<Subscript> subscripts; ///< outermost first
  Id outermost;                      ///< the outermost parallel loop around it, or `no_op`
};

/// What a branch around a check says of its index: `index <= bound + shift`, or with `is_lower`, `>=`.
struct Guard {
  Id index;
  Id bound;
  int shift;
  bool is_lower;
};

class Survey {
public:
  explicit Survey(const Function &surveyed);

  const Function &function;
  std::vector<Access> accesses;
  std::vector<Access> shared_accesses;     ///< to a block's own memory; their `outermost` is the loop over threads
  std::map<Id, std::vector<Guard>> guards; ///< by check, of its index without any constant that is added

  /// The operation whose block holds this one, or `no_op`.
  Id owner(Id id) const { return owners_[id]; }
  /// Computed from inputs and constants alone.
  bool is_known_at_launch(Id id) const { return known_[id]; }
  /// Whether it can differ within one run of the outermost parallel loop around it.
  bool varies(Id id) const { return varies_[id]; }
  /// The first value of a loop's index, or `no_op` for 0, and the value that it stays below.
  std::pair<Id, Id> bounds_of(Id index) const;
  /// The indices of the loops around an operation, up to and including `top`'s; `no_op` means all.
  std::vector<Id> indices_around(Id id, Id top) const;
  /// Whether it runs for every value of those indices.
  bool always_runs(Id id, Id top) const;

private:
  void scan(const Block &block, Id owner, Id outermost);
  void scan_branch(Id id, Id outermost);
  void learn(Id condition, bool holds);

  std::vector<Guard> open_guards_;
  std::vector<Id> owners_;
  std::vector<bool> known_;
  std::vector<bool> varies_;
  std::vector<bool> has_exit_; ///< by loop
};

} // namespace ravel::ir
