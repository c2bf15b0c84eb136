#pragma once

#include <cstdlib>
#include <dlfcn.h>

namespace ravel::test {

/// Calls the driver as an application would, past Ravel.
template <class... T> int call_driver(const char *name, T... arguments) {
  const char *chosen = std::getenv("RAVEL_CUDA_DRIVER");
  void *library = dlopen(chosen ? chosen : "libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<int (*)(T...)>(dlsym(library, name))(arguments...);
}

} // namespace ravel::test
