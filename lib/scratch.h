#pragma once

#include <cstddef>
#include <memory_resource>

namespace ravel::detail {

/// Memory for short-lived containers: on the stack until it runs out, so that a small launch does not allocate.
template <std::size_t Bytes> class Scratch : public std::pmr::monotonic_buffer_resource {
public:
  Scratch() : monotonic_buffer_resource(bytes_, Bytes, std::pmr::new_delete_resource()) {}

private:
  alignas(std::max_align_t) std::byte bytes_[Bytes];
};

} // namespace ravel::detail
