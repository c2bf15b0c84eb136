#pragma once

// The files of the disk cache. No failure here is an error: it only means that code is compiled again.

#include "lib/formats/file_io.h"

#include <array>
#include <optional>

namespace ravel::jit {

using Digest = std::array<std::uint8_t, 16>;

/// The folder that the environment names, which any number of threads and processes may use at once.
class CacheFolder {
public:
  /// Makes the folder if there is none.
  CacheFolder();

  /// False if the cache is turned off, or its folder cannot be opened or trusted.
  bool is_usable() const { return folder_.get() >= 0; }

  /// Nothing for an entry that is missing, damaged or not the user's own.
  std::optional<std::string> find(const Digest &key) const;
  void store(const Digest &key, std::string_view contents) const;

private:
  void prune() const;

  std::uint64_t most_bytes_;
  /// Entries are reached through this, so the folder that was checked is the one that is used.
  detail::Descriptor folder_;
};

} // namespace ravel::jit
