#pragma once

#include <ravel/device.h>

#include <filesystem>
#include <stdexcept>
#include <string>

namespace bench {

/// Of the CUDA driver that Ravel uses; null if it has none of that name.
void *driver_function(const char *name);

template <class... Arguments> void call_driver(const char *name, Arguments... arguments) {
  if (const int code = reinterpret_cast<int (*)(Arguments...)>(driver_function(name))(arguments...); code != 0)
    throw std::runtime_error(std::string(name) + " failed with the code " + std::to_string(code));
}

/// The first GPU, with its context made current for the peers; or the CPU, after printing why.
ravel::Device open_gpu();

inline bool is_simulator() { return driver_function("ptxsim_counter") != nullptr; }

/// Where the build leaves a file of the CUDA peers, if it has made them.
std::filesystem::path peer_file(const std::string &name);
std::string contents_of(const std::filesystem::path &file);

} // namespace bench
