#include "bench/harness/nvrtc.h"

#include <array>
#include <dlfcn.h>
#include <stdexcept>

namespace bench {
namespace {

void *open_library(const std::string &name) {
  for (const std::string &file : {name, name + ".13", name + ".12", "/usr/local/cuda/lib64/" + name})
    if (void *library = dlopen(file.c_str(), RTLD_NOW))
      return library;
  return nullptr;
}

template <class... Arguments> void call(void *library, const std::string &function, Arguments... arguments) {
  const auto entry = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function.c_str()));
  if (!entry || entry(arguments...) != 0)
    throw std::runtime_error(function + " failed");
}

/// Both libraries hand out their results through a function and its twin that gives the size.
std::string fetch(void *library, const std::string &function, void *handle) {
  std::size_t size = 0;
  call(library, function + "Size", handle, &size);
  std::string bytes(size, '\0');
  call(library, function, handle, bytes.data());
  return bytes;
}

} // namespace

std::optional<Nvrtc> Nvrtc::open() {
  void *compiler = open_library("libnvrtc.so");
  void *linker = open_library("libnvJitLink.so");
  return compiler && linker ? std::optional(Nvrtc(compiler, linker)) : std::nullopt;
}

std::string Nvrtc::to_ptx(const char *source) const { return compile(source, "-arch=compute_90", "PTX"); }
std::string Nvrtc::to_cubin(const char *source) const { return compile(source, "-arch=sm_90", "CUBIN"); }

std::string Nvrtc::compile(const char *source, const char *architecture, const std::string &form) const {
  void *program = nullptr;
  const char *const *no_headers = nullptr;
  call(compiler_, "nvrtcCreateProgram", &program, source, "kernel.cu", 0, no_headers, no_headers);
  // Since 12.9 it has a cache, which it reaches through parts of the driver that the simulator lacks.
  int major = 0, minor = 0;
  call(compiler_, "nvrtcVersion", &major, &minor);
  const std::array options{architecture, "--no-cache"};
  call(compiler_, "nvrtcCompileProgram", program, std::pair(major, minor) < std::pair(12, 9) ? 1 : 2, options.data());
  std::string code = fetch(compiler_, "nvrtcGet" + form, program);
  call(compiler_, "nvrtcDestroyProgram", &program);
  return code;
}

std::string Nvrtc::assemble(const std::string &ptx) const {
  constexpr int ptx_input = 2;
  const std::array options{"-arch=sm_90", "-no-cache"};
  void *link = nullptr;
  call(linker_, "nvJitLinkCreate", &link, static_cast<unsigned>(options.size()), options.data());
  call(linker_, "nvJitLinkAddData", link, ptx_input, ptx.c_str(), ptx.size() + 1, "kernel.ptx");
  call(linker_, "nvJitLinkComplete", link);
  std::string cubin = fetch(linker_, "nvJitLinkGetLinkedCubin", link);
  call(linker_, "nvJitLinkDestroy", &link);
  return cubin;
}

} // namespace bench
