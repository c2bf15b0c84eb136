#pragma once

#include "lib/data.h"
#include "unittests/differential/generator/random_case.h"
#include "unittests/support/guarded_memory.h"

#include <ravel/array.h>

namespace ravel::differential {

/// A parameter's datum, laid out in guarded memory.
class PlacedArgument {
public:
  using LeafVisitor = detail::FunctionRef<void(const detail::LayoutNode &, std::int64_t address, const Datum &)>;

  PlacedArgument(const Parameter &parameter, test::GuardedMemory &memory);

  Argument argument() const;
  /// Copies each buffer of an array to that GPU, byte for byte. C++ structs stay where they are.
  void upload(const Device &device);
  /// Copies them back.
  void download() const;

  /// Visits each scalar on the host, with its counterpart in a datum of the same shape.
  void for_each_leaf(const Datum &datum, LeafVisitor visit) const;

private:
  void place_structs(const Parameter &parameter, test::GuardedMemory &memory);
  void place_array(const Parameter &parameter, test::GuardedMemory &memory);
  Array view_of(Array whole) const;

  Storage storage_;
  bool is_constant_;
  const detail::LayoutNode *struct_layout_ = nullptr;
  std::int64_t object_ = 0;
  std::optional<Array> whole_, view_, whole_on_gpu_, view_on_gpu_;
};

} // namespace ravel::differential
