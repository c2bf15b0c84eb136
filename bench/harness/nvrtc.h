#pragma once

#include <optional>
#include <string>

namespace bench {

/// NVIDIA's run-time compiler, the peer for compile time. It is opened at run time, since nothing else needs it.
class Nvrtc {
public:
  static std::optional<Nvrtc> open();

  /// For sm_90. It throws if the source does not compile.
  std::string to_ptx(const char *source) const;

private:
  explicit Nvrtc(void *library) : library_(library) {}
  template <class... Arguments> void call(const char *function, Arguments... arguments) const;

  void *library_;
};

} // namespace bench
