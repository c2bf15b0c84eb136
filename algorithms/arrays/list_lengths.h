#pragma once

#include "algorithms/arrays/array_builder.h"

namespace ravel::algorithms {

// These settle all inner lists of a builder's new items, and make options that hold lists null or not.

/// Like those of `parts`, which will lie one after another along `axis`, from index `first` on.
void shape_lists_like(ArrayBuilder &builder, std::span<const Argument> parts, int axis = 0, std::int64_t first = 0);

/// Like those of the `items` at `indices`.
void shape_lists_like(ArrayBuilder &builder, const Argument &items, const Argument &indices);

/// `similar`, with a choice of what its leaves hold.
Array shaped_like(Device device, const Argument &like, Contents contents);

} // namespace ravel::algorithms
