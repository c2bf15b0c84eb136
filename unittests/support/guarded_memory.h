#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace ravel::test {

/// Buffers that each touch a page that cannot be read or written: below or above, at random. Sanitizers do not see
/// generated code, but this way the processor does.
class GuardedMemory {
public:
  explicit GuardedMemory(std::uint64_t seed) : random_(seed) {}
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory &) = delete;
  GuardedMemory &operator=(const GuardedMemory &) = delete;

  /// The address of that many bytes of noise.
  std::int64_t allocate(std::int64_t bytes);

  /// Notes the contents of every buffer, and of a margin on its unguarded side.
  void remember();
  /// Makes the bytes there what they were at `remember`.
  void restore(std::int64_t address, std::size_t bytes);
  /// The first byte that has changed since, as an offset in its buffer.
  std::optional<std::int64_t> find_change() const;

private:
  struct Buffer {
    std::span<std::byte> pages; ///< between the two guards
    std::span<std::byte> watched;
    std::vector<std::byte> remembered{};
  };

  std::minstd_rand random_;
  std::map<std::int64_t, Buffer> buffers_; ///< by address
};

} // namespace ravel::test
