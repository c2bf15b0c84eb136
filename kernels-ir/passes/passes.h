#pragma once

// Each pass takes a function and gives a new one. pipeline.cpp says in what order they run.

#include "kernels-ir/ir/ir.h"

#include <ravel/options.h>

#include <map>
#include <set>

namespace ravel::ir {

/// Drops values that nothing uses, variables that nothing reads, and branches and counted loops left empty.
Function drop_unused(const Function &function);

/// Orders the operations between two effects by what they compute, not by when the host compiler evaluated them.
Function order_canonically(const Function &function);

/// Turns a short branch that only computes values, such as most `a && b`, into choices between them.
Function flatten_branches(const Function &function);

/// Replaces the reading of a variable by the value that it was last given, where no branch or loop leaves that open.
Function forward_variables(const Function &function);

/// Turns the extents and the unchanging scalars that lie directly in an argument into inputs, which the host can
/// reason about at launch. Needs references.
Function find_inputs(const Function &function);

/// Removes the checks that hold whatever the arguments are, such as `a[i]` for i below the extent of a.
Function drop_evident_checks(const Function &function);

/// What one launch has found out about a function.
struct Assumptions {
  std::set<Id> passing_checks;
  std::set<Id> shared_updates;   ///< several iterations may reach their place
  std::set<Id> guarded_checks{}; ///< passing ones that a branch around them may be the reason for
};

/// Removes the passing checks, and turns every update that is not shared into a load and a store.
Function assume(const Function &function, const Assumptions &assumptions);

/// Turns each grid's loop over threads into parallel loops between its barriers, for a target that runs a block on
/// one thread. Needs inner loops serialized.
Function split_at_barriers(const Function &function);

/// Unrolls counted loops of a few constant steps, which a `ravel::constant` often leaves.
Function unroll_short_loops(const Function &function);

/// Where a launch finds its arguments' data.
struct Placement {
  std::vector<const LayoutNode *> layouts; ///< by argument; of its staged copy if it has one
  std::set<Path> written;                  ///< leaves that may change during the launch
  std::map<Path, Path> same_as;            ///< leaves that are the very same memory as another
  bool bounds_checks;
};

/// Turns references into addresses, and hoists what loops do not change. Leaves no reference, load, store or update.
Function apply_layouts(const Function &function, const Placement &placement);

/// Moves each read of unchanging memory down to its first use, so that a snapshot of a wide record need not fit in
/// registers. Needs addresses.
Function sink_reads(const Function &function);

/// Turns a counted loop along a row that only counts, or finds a least or greatest value, into a parallel one. Any
/// order gives the same bits there. Needs references.
Function find_reductions(const Function &function);

/// Runs neighbouring rows of a loop over several axes in step where that lets them share loads, as the rows of a
/// matrix product do. Needs references, inner loops serialized, and no two leaves that are the same memory.
Function interleave_rows(const Function &function);

/// Turns parallel loops inside parallel loops into counted loops with their combiners inlined.
/// With `keep_rows`, the last axis of each innermost one stays parallel, to be run across vector lanes,
/// unless those would reach memory in a better order along the loop around it.
Function serialize_inner_loops(const Function &function, bool keep_rows, Floats floats);

} // namespace ravel::ir
