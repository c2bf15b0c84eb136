#pragma once

// Reading on the host what may be on a GPU.

#include "lib/pairing.h"

#include <limits>

namespace ravel::detail {

/// Data with downloads in place of the parts of its buffers that some items reach. Items keep their numbers.
class HostImage {
public:
  enum class Content : std::uint8_t {
    structure, ///< offsets, extents, and whether options are null
    everything,
  };

  explicit HostImage(const Data &data) : original_(data) {}

  /// For one side of `box`. It gives up, and returns false, rather than download more than `most_bytes`.
  bool fetch(const Pair &pair, Side side, const ItemBox &box, Content content,
             std::int64_t most_bytes = std::numeric_limits<std::int64_t>::max());
  /// For all of the data.
  void fetch(Content content);

  Data data() const;

private:
  class Fetcher;

  Data original_;
  std::vector<std::int64_t> slots_; ///< empty while nothing has been downloaded
  std::vector<std::shared_ptr<void>> downloads_;
};

/// The first GPU that holds some of it, or else the host.
MemorySpace &main_space_of(const Argument &argument);
bool has_gpu_buffers(const Argument &argument);

/// Waits for the launches that write an array, and throws if one has failed.
void wait_for_writers(const Argument &argument);

/// Throws unless offsets, extents and pointers can be trusted. Paths start at `name`.
void expect_sound(const Data &data, bool is_on_gpu, const char *name);

/// An argument whose leaves the host can read: itself, or a download of it.
class OnHost {
public:
  OnHost(const Argument &argument, const std::string &name);

  Data data() const { return image_.data(); }

private:
  HostImage image_;
};

} // namespace ravel::detail
