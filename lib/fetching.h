#pragma once

// The host's way to single words of an array that may be on a GPU. There each is a transfer.

#include "lib/data.h"

namespace ravel::detail {

/// It comes after the launches that write there, and throws if one of them failed.
inline std::int64_t fetch_word(MemorySpace &space, std::int64_t address, Scalar type) {
  if (&space == &host_memory())
    return load_word(address, type);
  std::int64_t bits = 0;
  space.wait_for(address, size_of(type));
  space.download(&bits, address, size_of(type));
  return load_word(address_of(&bits), type);
}

inline std::int64_t fetch_scalar(const Data &data, const LayoutNode &leaf, const HostCursor &at) {
  return leaf.bits || leaf.site.is_bit()
             ? data.scalar_at(leaf, at)
             : fetch_word(data.space_of(leaf.site), data.locate(leaf.site, at), leaf.type.scalar());
}

inline void put_scalar(const Data &data, const LayoutNode &leaf, const HostCursor &at, std::int64_t word) {
  if (leaf.bits)
    leaf.bits->set(pointer_at(data.address(leaf.site, at).base), at.item + leaf.site.skipped, word != 0);
  else
    data.space_of(leaf.site).upload(data.locate(leaf.site, at), &word, size_of(leaf.type.scalar()));
}

struct FetchingMachine : HostMachine {
  MemorySpace *space;

  Int stored(Address<Int> at, Scalar type) const { return fetch_word(*space, at.base + at.offset, type); }
};

/// Reads the offsets and extents of one sequence of `array`, wherever they are.
inline Addressing<FetchingMachine> reader_of(const ArrayData &array, const LayoutNode &sequence) {
  return Addressing(FetchingMachine{{array.slots.data()}, &Data(array).space_of(sequence.start.site)});
}

} // namespace ravel::detail
