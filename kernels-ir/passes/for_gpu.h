#pragma once

// What only a GPU's pipeline uses.

#include "kernels-ir/ir/ir.h"

namespace ravel::ir {

/// The most bytes that a thread reads or writes at once.
constexpr std::int64_t widest_access = 16;

/// Whether a warp does better to work along a row together than to leave it to one lane: where rows differ in length,
/// or where neighbouring items of a row lie closer than those of neighbouring rows. Needs references.
bool has_rows_to_share(const Function &function);

/// Moves what a launch knows of each address into its base, and multiplies the rest out, so that accesses such as a
/// stencil's share one offset. Needs addresses.
Function regroup_addresses(const Function &function);

/// Gives loops with straight bodies a second body that takes several steps at once, on bases that are evidently
/// aligned, so that its accesses can be merged. A launch that finds them otherwise uses only the first.
/// Needs addresses regrouped.
Function take_several_steps(const Function &function);

/// Whether it is a counted loop over the steps that `take_several_steps` leaves over, which are seldom more than three.
inline bool takes_leftovers(const Op &loop) { return loop.code == Code::for_ && loop.value != 0; }

} // namespace ravel::ir
