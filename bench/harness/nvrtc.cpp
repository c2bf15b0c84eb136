#include "bench/harness/nvrtc.h"

#include <array>
#include <dlfcn.h>
#include <stdexcept>

namespace bench {

std::optional<Nvrtc> Nvrtc::open() {
  for (const char *file : {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"})
    if (void *library = dlopen(file, RTLD_NOW))
      return Nvrtc(library);
  return std::nullopt;
}

template <class... Arguments> void Nvrtc::call(const char *function, Arguments... arguments) const {
  const auto entry = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, function));
  if (!entry || entry(arguments...) != 0)
    throw std::runtime_error(std::string(function) + " failed");
}

std::string Nvrtc::to_ptx(const char *source) const {
  void *program = nullptr;
  const char *const *no_headers = nullptr;
  call("nvrtcCreateProgram", &program, source, "kernel.cu", 0, no_headers, no_headers);
  const std::array options{"--gpu-architecture=compute_90"};
  call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  call("nvrtcGetPTXSize", program, &size);
  std::string ptx(size, '\0');
  call("nvrtcGetPTX", program, ptx.data());
  call("nvrtcDestroyProgram", &program);
  return ptx;
}

} // namespace bench
