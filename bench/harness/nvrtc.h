#pragma once

#include <optional>
#include <string>

namespace bench {

/// NVIDIA's run-time compiler, the peer for compile time. It is opened at run time, since nothing else needs it.
class Nvrtc {
public:
  static std::optional<Nvrtc> open();

  // All are for sm_90, and throw if the code does not compile.
  std::string to_ptx(const char *source) const;

  std::string to_cubin(const char *source) const;
  /// Does to PTX what a driver would, with nvJitLink.
  std::string assemble(const std::string &ptx) const;

private:
  Nvrtc(void *compiler, void *linker) : compiler_(compiler), linker_(linker) {}
  /// `form` is "PTX" or "CUBIN".
  std::string compile(const char *source, const char *architecture, const std::string &form) const;

  void *compiler_;
  void *linker_;
};

} // namespace bench
