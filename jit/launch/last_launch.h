#pragma once

#include <cstdint>
#include <span>

namespace ravel::jit {

struct Variant;

/// The variant that one signature chose when this thread last launched it, and the facts that it went by. Most
/// launches repeat those, and then need no analysis. Each thread has room for a few signatures with few inputs.
class LastLaunch {
public:
  struct Facts {
    std::span<const std::int64_t> inputs;
    std::span<const std::uint8_t> observations; ///< all else that the choice depends on
  };

  LastLaunch();

  /// Null unless the facts are the same.
  const Variant *variant_for(const Facts &facts) const;
  /// The variant must live as long as this does.
  void remember(const Facts &facts, const Variant &variant) const;

private:
  std::uint64_t serial_; ///< unlike an address, it is never used again
};

} // namespace ravel::jit
