#pragma once

// The stretches of memory that some data reaches.

#include "lib/data.h"

#include <ravel/detail/function_ref.h>

namespace ravel::detail {

/// The addresses [begin, end).
struct Span {
  MemorySpace *space = &host_memory();
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool is_empty() const { return end <= begin; }
};

/// From the lowest to the highest byte of the scalars, offsets and container words that lie at each base.
/// What containers point to is not included.
struct Footprint {
  Span object;             ///< in the argument's own object
  std::vector<Span> slots; ///< by slot, up to the last that is a base
};

/// The data has passed `check_structure`.
Footprint footprint(const Data &data);

/// Visits every instance of every sequence that has a pointer to its items, outer ones first.
void for_each_container(const Data &data, FunctionRef<void(const LayoutNode &, const HostCursor &)> visit);

/// What one of those points to.
Span items_of(const Data &data, const LayoutNode &container, const HostCursor &at);

/// All that describe a sequence.
std::vector<const Word *> words_of(const LayoutNode &node);

/// Whether it is a C++ container that is described by functions.
bool has_computed_words(const LayoutNode &node);

} // namespace ravel::detail
