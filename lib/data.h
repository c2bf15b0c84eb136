#pragma once

// Data as the host sees it: a layout with the addresses that fill it in.

#include "lib/addressing.h"
#include "lib/memory.h"
#include "lib/scalar.h"

#include <ravel/argument.h>

namespace ravel::detail {

struct ArrowField;

/// What stands behind a slot that holds a base address.
struct Buffer {
  MemorySpace *space = &host_memory();
  std::shared_ptr<void> owner{}; ///< null for borrowed memory
  std::int64_t bytes = 0;
  /// What Arrow called the one leaf, or the offsets, that it holds. It goes back out as that.
  std::shared_ptr<const ArrowField> label{};
};

/// The root of its layout is a sequence whose words are slots or constants.
struct ArrayData {
  const LayoutNode *layout;
  std::vector<std::int64_t> slots;
  std::vector<Buffer> buffers; ///< one for each slot
  /// Only for a value whose type is known at run time, where the root may be anything and has leaves of its own.
  const void *object = nullptr;
};

struct HostMachine {
  using Int = std::int64_t;
  const std::int64_t *slots;

  static Int constant(std::int64_t value) { return value; }
  static Int add(Int a, Int b) { return static_cast<Int>(Wide{a} + b); }
  static Int sub(Int a, Int b) { return static_cast<Int>(Wide{a} - b); }
  static Int mul(Int a, Int b) { return static_cast<Int>(Wide{a} * b); }
  static Int max(Int a, Int b) { return std::max(a, b); }
  static Int quotient(Int a, std::int64_t b) {
    const auto divisor = static_cast<std::uint64_t>(b);
    // Not `std::has_single_bit`, which is a call where the build cannot assume POPCNT.
    return (divisor & (divisor - 1)) == 0 ? a >> std::countr_zero(divisor) : a / b;
  }
  static Int remainder(Int a, std::int64_t b) { return a - quotient(a, b) * b; }
  Int slot(int index) const { return slots[index]; }
  static Int stored(Address<Int> at, Scalar type) { return load_word(at.base + at.offset, type); }
  static Int computed(Address<Int> at, Int (*function)(const void *)) {
    return function(pointer_at(at.base + at.offset));
  }
};

using HostCursor = Cursor<std::int64_t>;

/// Evenly spaced items.
struct Run {
  HostCursor first;
  std::int64_t step;
  std::int64_t count;

  HostCursor operator[](std::int64_t i) const { return {first.origin, first.item + i * step, first.bytes}; }
};

/// A borrowed view of an argument or an array.
class Data : public Addressing<HostMachine> {
public:
  explicit Data(const Argument &argument)
      : Data(argument.array() ? Data(*argument.array()) : Data(argument.layout_tree(), argument.object(), nullptr)) {}
  explicit Data(const ArrayData &array) : Data(*array.layout, array.object, array.slots.data()) { array_ = &array; }
  Data(const LayoutNode &layout, const void *object, const std::int64_t *slots)
      : Addressing({slots}), layout_(&layout), object_(address_of(object)), slots_(slots) {}

  const LayoutNode &layout() const { return *layout_; }
  HostCursor root() const { return Addressing::root(object_); }
  std::int64_t slot(int index) const { return slots_[index]; }

  std::int64_t locate(const Site &site, const HostCursor &at) const {
    const Address<std::int64_t> parts = address(site, at);
    return parts.base + parts.offset;
  }

  /// The value of a scalar leaf in host memory, as a word.
  std::int64_t scalar_at(const LayoutNode &leaf, const HostCursor &at) const {
    if (leaf.site.is_bit())
      return load_word(locate(leaf.site, at), Scalar::u8) >> bit(leaf.site, at) & 1;
    return leaf.bits ? leaf.bits->get(pointer_at(address(leaf.site, at).base), entry(leaf.site, at))
                     : load_word(locate(leaf.site, at), leaf.type.scalar());
  }

  MemorySpace &space_of(const Site &site) const {
    return array_ && site.slot >= 0 ? *array_->buffers[site.slot].space : host_memory();
  }

  std::vector<std::int64_t> shape(const LayoutNode &array, const HostCursor &at) const {
    std::vector<std::int64_t> extents(array.type.rank());
    for (int axis = 0; axis < array.type.rank(); ++axis)
      extents[axis] = extent(array, at, axis);
    return extents;
  }

  /// A sequence is one run along its last axis for each index of the others, in row-major order.
  std::int64_t run_count(const LayoutNode &sequence, const HostCursor &at) const {
    const int last = sequence.type.node().rank - 1;
    std::int64_t count = extent(sequence, at, last) > 0 ? 1 : 0;
    for (int axis = 0; axis < last; ++axis)
      count *= extent(sequence, at, axis);
    return count;
  }

  Run run(const LayoutNode &sequence, const HostCursor &at, std::int64_t which) const {
    const int last = sequence.type.node().rank - 1;
    Run result{first(sequence, at), stride(sequence, at, last), extent(sequence, at, last)};
    for (int axis = last - 1; axis >= 0; --axis) {
      const std::int64_t count = extent(sequence, at, axis);
      result.first.item += which % count * stride(sequence, at, axis);
      which /= count;
    }
    return result;
  }

  /// Calls `visit(cursor)` for each element of a sequence or fixed array, in row-major order.
  template <class Visit>
  void for_each_element(const LayoutNode &array, const HostCursor &at, const Visit &visit) const {
    if (array.type.kind() == Kind::fixed_array) {
      for (std::int64_t k = 0; k < array.type.length(); ++k)
        visit(element(array, at, {&k, 1}));
      return;
    }
    for (std::int64_t which = 0, count = run_count(array, at); which < count; ++which) {
      const Run items = run(array, at, which);
      for (std::int64_t i = 0; i < items.count; ++i)
        visit(items[i]);
    }
  }

private:
  const LayoutNode *layout_;
  std::int64_t object_;
  const std::int64_t *slots_;
  const ArrayData *array_ = nullptr;
};

/// The product of sizes, or an error if it overflows.
std::int64_t checked_product(std::int64_t a, std::int64_t b);

/// Finds what generated code and the host's own loops must be able to trust: offsets that are in order and in range,
/// extents that are not negative, and pointers that are not null. Paths start at `name`.
std::vector<Diagnostic> check_structure(const Data &data, const std::string &name);

} // namespace ravel::detail
