#pragma once

#include "lib/data.h"

#include <ravel/copy.h>
#include <ravel/detail/function_ref.h>

namespace ravel::jit {

void expect_valid(const CopyOptions &options);

/// `ravel::copy` of only those leaves of `to` that are `wanted`. With `resize`, it first fits the vectors on the way.
void copy_leaves(const Argument &from, const Argument &to, detail::FunctionRef<bool(const detail::LayoutNode &)> wanted,
                 bool resize = false);

/// `ravel::copy`, perhaps reversing the bytes of each scalar.
void copy_swapping(const Argument &from, const Argument &to, const CopyOptions &options, bool swap_bytes);

/// `ravel::to` for any type, such as a struct of containers.
detail::ArrayData duplicate(const Argument &from, const Layout &layout, const Device &device);

/// An argument for an array that no `Array` owns.
inline Argument argument_for(const detail::ArrayData &array) {
  int placeholder = 0;
  return Argument(placeholder).redirected(*array.layout, nullptr, &array);
}

} // namespace ravel::jit
