#pragma once

// All of Ravel's address arithmetic. The host runs it on numbers, and the compiler on values of its IR.

#include "lib/layout_node.h"

#include <bit>
#include <span>

namespace ravel::detail {

/// One instance of a layout node.
template <class Int> struct Cursor {
  Int origin; ///< the base of sites that name no slot
  Int item;   ///< the index among the items of the enclosing sequence
  Int bytes;  ///< added by enclosing fixed arrays that are stored inline
};

template <class Int> struct Address {
  Int base;
  Int offset;
};

/// `Machine` supplies `Int`, wrapping arithmetic on it, and the ways to read a word.
template <class Machine> class Addressing {
public:
  using Int = typename Machine::Int;
  using At = Cursor<Int>;

  explicit Addressing(Machine machine) : m_(machine) {}

  At root(Int object) const { return {object, m_.constant(0), m_.constant(0)}; }

  /// The item's index among all that the site's base holds.
  Int entry(const Site &site, const At &at) const {
    const Int item = site.skipped == 0 ? at.item : m_.add(at.item, m_.constant(site.skipped));
    return site.skipped_slot < 0 ? item : m_.add(item, m_.slot(site.skipped_slot));
  }

  /// The item's place in the byte that `address` gives for a bit.
  Int bit(const Site &site, const At &at) const { return m_.remainder(entry(site, at), site.block); }

  Address<Int> address(const Site &site, const At &at) const {
    const Int item = entry(site, at);
    const Int within = site.block == 0 ? times(item, site.stride)
                                       : m_.add(times(m_.quotient(item, site.block), site.block_stride),
                                                times(m_.remainder(item, site.block), site.stride));
    return {site.slot < 0 ? at.origin : m_.slot(site.slot), m_.add(m_.add(within, at.bytes), m_.constant(site.offset))};
  }

  Int read(const Word &word, const At &at) const {
    switch (word.source) {
    case Word::Source::constant: return m_.constant(word.value);
    case Word::Source::slot: return m_.slot(static_cast<int>(word.value));
    case Word::Source::stored: return m_.stored(address(word.site, at), word.type);
    case Word::Source::computed: break;
    }
    return m_.computed(address(word.site, at), word.function);
  }

  Int extent(const LayoutNode &array, const At &at, int axis) const {
    if (array.type.node().kind == Kind::fixed_array)
      return m_.constant(array.type.length());
    switch (array.form) {
    case Extents::end_offset: return m_.sub(read(array.end, at), read(array.start, at));
    case Extents::end_pointer:
      return exact_quotient(m_.sub(read(array.end, at), read(*array.pointer, at)), array.element_bytes);
    case Extents::counted: break;
    }
    // Bounds checks compare without sign, so a negative extent would pass them all.
    return m_.max(read(array.extents[axis], at), m_.constant(0));
  }

  /// Of a sequence, in items.
  Int stride(const LayoutNode &array, const At &at, int axis) const {
    if (!array.strides.empty())
      return read(array.strides[axis], at);
    Int items = m_.constant(1);
    for (int later = array.type.node().rank - 1; later > axis; --later)
      items = m_.mul(items, extent(array, at, later));
    return items;
  }

  /// The element of a sequence whose indices are all 0.
  At first(const LayoutNode &array, const At &at) const {
    return {array.pointer ? read(*array.pointer, at) : at.origin, read(array.start, at), m_.constant(0)};
  }

  At element(const LayoutNode &array, const At &at, std::span<const Int> indices) const {
    if (array.type.node().kind == Kind::fixed_array) {
      if (array.element_bytes != 0)
        return {at.origin, at.item, m_.add(at.bytes, times(indices[0], array.element_bytes))};
      return {at.origin, m_.add(times(at.item, array.type.length()), indices[0]), at.bytes};
    }
    At result = first(array, at);
    for (std::size_t axis = 0; axis < indices.size(); ++axis)
      result.item = m_.add(result.item, m_.mul(indices[axis], stride(array, at, static_cast<int>(axis))));
    return result;
  }

private:
  Int times(Int value, std::int64_t factor) const { return m_.mul(value, m_.constant(factor)); }

  /// A shift and a multiplication by the inverse modulo 2^64, since vector units cannot divide.
  Int exact_quotient(Int value, std::int64_t divisor) const {
    const int shift = std::countr_zero(static_cast<std::uint64_t>(divisor));
    const std::uint64_t odd = static_cast<std::uint64_t>(divisor) >> shift;
    std::uint64_t inverse = odd;
    while (inverse * odd != 1)
      inverse *= 2 - inverse * odd;
    return times(m_.quotient(value, std::int64_t{1} << shift), static_cast<std::int64_t>(inverse));
  }

  Machine m_;
};

} // namespace ravel::detail
