#include "jit/cuda/driver.h"

#include "jit/fork.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <cstdlib>
#include <dlfcn.h>
#include <variant>

namespace ravel::jit {
namespace {

using detail::fail;

std::atomic<bool> is_open = false;

/// Our own words, since a stub library cannot even name its errors.
std::string describe(int code) {
  constexpr std::pair<int, std::string_view> meanings[] = {
      {1, "an invalid value"},
      {2, "out of memory"},
      {3, "not initialized"},
      {4, "the driver is shutting down"},
      {34, "libcuda is a stub, not a driver"},
      {100, "no CUDA device"},
      {101, "no such device"},
      {201, "no valid context"},
      {209, "no code for this GPU"},
      {218, "invalid PTX"},
      {221, "the driver's PTX compiler is missing"},
      {222, "the PTX is too new for this driver"},
      {223, "compiling PTX is disabled"},
      {700, "an illegal address; the process must be restarted to use this GPU"},
      {701, "too many resources for a launch"},
      {702, "a kernel timed out; the process must be restarted to use this GPU"},
      {716, "a misaligned address; the process must be restarted to use this GPU"},
      {719, "a kernel failed; the process must be restarted to use this GPU"},
      {803, "the display driver and the CUDA driver do not match"},
      {804, "this GPU does not support forward compatibility"}};
  for (const auto &[known, meaning] : meanings)
    if (known == code)
      return fmt::format("error {} ({})", code, meaning);
  return fmt::format("error {}", code);
}

/// The driver, or why there is none. The library is never closed.
std::variant<Driver, std::string> open_driver() {
  const char *chosen = std::getenv("RAVEL_CUDA_DRIVER");
  const char *file = chosen && *chosen != '\0' ? chosen : "libcuda.so.1";
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fmt::format("the CUDA driver cannot be opened: {}", dlerror());
  Driver opened;
#define RAVEL_CUDA(name, ...)                                                                                          \
  opened.name.unchecked = reinterpret_cast<int (*)(__VA_ARGS__)>(dlsym(library, #name));                               \
  if (!opened.name.unchecked)                                                                                          \
    return fmt::format("{} has no {}", file, #name);
#include "jit/cuda/driver.def"

  int code = opened.cuInit.unchecked(0);
  code = code != 0 ? code : opened.cuDriverGetVersion.unchecked(&opened.version);
  code = code != 0 ? code : opened.cuDeviceGetCount.unchecked(&opened.device_count);
  if (code != 0)
    return fmt::format("the CUDA driver {} does not start: {}", file, describe(code));
  is_open = true;
  return opened;
}

} // namespace

void fail_call(const char *function, int code, const std::string &detail) {
  fail(Fault::driver, fmt::format("{} gave {}{}{}", function, describe(code), detail.empty() ? "" : ":\n", detail));
}

bool may_call_driver() { return !was_forked_since_first_use<Driver>(); }

bool has_opened_driver() { return is_open && may_call_driver(); }

const Driver &driver() {
  if (!may_call_driver())
    fail(Fault::no_device, "this process was forked after its parent used CUDA, which does not survive a fork",
         "use the CPU in the child, or fork before the first use of a GPU");
  static const auto *const opened = new std::variant<Driver, std::string>(open_driver());
  if (const auto *reason = std::get_if<std::string>(opened))
    fail(Fault::no_device, *reason,
         "ravel::best_device() falls back to the CPU; RAVEL_CUDA_DRIVER names another library");
  return std::get<Driver>(*opened);
}

} // namespace ravel::jit
