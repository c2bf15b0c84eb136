#pragma once

#include <cstddef>
#include <functional>
#include <memory_resource>

namespace ravel::detail {

/// Memory for short-lived containers: on the stack until that runs out, so that a small launch does not allocate.
/// Unlike the standard monotonic resource, it is inlined and costs nothing to make or drop.
template <std::size_t Bytes> class Scratch final : public std::pmr::memory_resource {
public:
  Scratch() {} // NOLINT(modernize-use-equals-default): a default one would let `Scratch{}` clear the bytes
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

private:
  static constexpr std::size_t alignment = alignof(std::max_align_t);

  void *do_allocate(std::size_t size, std::size_t /*at most `alignment`*/) override {
    if (size >= Bytes - used_)
      return ::operator new(size);
    void *memory = bytes_ + used_;
    used_ += (size + alignment - 1) / alignment * alignment;
    return memory;
  }

  void do_deallocate(void *memory, std::size_t /*size*/, std::size_t /*alignment*/) override {
    if (std::less<void *>()(memory, bytes_) || !std::less<void *>()(memory, bytes_ + Bytes))
      ::operator delete(memory);
  }

  bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }

  alignas(alignment) std::byte bytes_[Bytes];
  std::size_t used_ = 0;
};

} // namespace ravel::detail
