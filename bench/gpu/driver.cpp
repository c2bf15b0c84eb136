#include "bench/gpu/driver.h"

#include <ravel/stream.h>

#include <fmt/format.h>

#include <dlfcn.h>
#include <fstream>
#include <sstream>

namespace bench {

void *driver_function(const char *name) {
  static const char *const chosen = std::getenv("RAVEL_CUDA_DRIVER");
  static void *const library = dlopen(chosen ? chosen : "libcuda.so.1", RTLD_NOW);
  return library ? dlsym(library, name) : nullptr;
}

ravel::Device open_gpu() {
  std::string why;
  ravel::Device device = ravel::best_device(&why);
  if (device.is_gpu())
    call_driver("cuCtxSetCurrent", ravel::native_context(device));
  else
    fmt::print("skipped, since {}\n", why);
  return device;
}

std::filesystem::path peer_file(const std::string &name) {
  // Through the library, since an archive's programs may be started by its own loader.
  Dl_info library{};
  dladdr(reinterpret_cast<void *>(&ravel::cuda_device_count), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / "gpu-peers" / name;
}

std::string contents_of(const std::filesystem::path &file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

} // namespace bench
