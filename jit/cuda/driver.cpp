#include "jit/cuda/driver.h"

#include "jit/fork.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <variant>

namespace ravel::jit {
namespace {

using detail::fail;

std::atomic<const Driver *> opened_driver = nullptr;

const char *driver_file() {
  const char *chosen = std::getenv("RAVEL_CUDA_DRIVER");
  return chosen && *chosen != '\0' ? chosen : "libcuda.so.1";
}

/// How many libraries this process has ever loaded.
unsigned long long libraries_loaded() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *library, std::size_t, void *result) {
        *static_cast<unsigned long long *>(result) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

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
      {400, "a stale handle, or one of another context"},
      {700, "an illegal address; the process must be restarted to use this GPU"},
      {701, "too many resources for a launch"},
      {702, "a kernel timed out; the process must be restarted to use this GPU"},
      {709, "the context has been destroyed"},
      {716, "a misaligned address; the process must be restarted to use this GPU"},
      {719, "a kernel failed; the process must be restarted to use this GPU"},
      {801, "this GPU does not support it"},
      {803, "the display driver and the CUDA driver do not match"},
      {804, "this GPU does not support forward compatibility"}};
  for (const auto &[known, meaning] : meanings)
    if (known == code)
      return fmt::format("error {} ({})", code, meaning);
  return fmt::format("error {}", code);
}

/// The driver, or why there is none. The library is never closed.
std::variant<Driver, std::string> open_driver() {
  const char *file = driver_file();
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fmt::format("the CUDA driver cannot be opened: {}", dlerror());
  Driver opened;
#define RAVEL_CUDA(name, since, ...)                                                                                   \
  opened.name.unchecked = reinterpret_cast<int (*)(__VA_ARGS__)>(dlsym(library, #name));                               \
  if (!opened.name.unchecked && (since) == 0)                                                                          \
    return fmt::format("{} has no {}", file, #name);
#include "jit/cuda/driver.def"

  int code = opened.cuInit.unchecked(0);
  code = code != 0 ? code : opened.cuDriverGetVersion.unchecked(&opened.version);
  code = code != 0 ? code : opened.cuDeviceGetCount.unchecked(&opened.device_count);
  if (code != 0)
    return fmt::format("the CUDA driver {} does not start: {}", file, describe(code));
#define RAVEL_CUDA(name, since, ...)                                                                                   \
  if (opened.version < (since))                                                                                        \
    opened.name.unchecked = nullptr;
#include "jit/cuda/driver.def"
  return opened;
}

} // namespace

void fail_call(const char *function, int code, const std::string &detail) {
  fail(Fault::driver, fmt::format("{} gave {}{}{}", function, describe(code), detail.empty() ? "" : ":\n", detail));
}

bool may_call_driver() { return !was_forked_since_first_use<Driver>(); }

PointerQuery pointer_query_if_loaded() {
  PointerQuery query{"cuPointerGetAttributes"};
  if (const Driver *opened = opened_driver)
    return may_call_driver() ? opened->cuPointerGetAttributes : query;
  // Looking for a library searches the disk, so that is done again only after the process has loaded another.
  static std::atomic<unsigned long long> looked_at = 0;
  static std::atomic<void *> function = nullptr;
  if (const unsigned long long loaded = libraries_loaded(); !function && loaded != looked_at) {
    if (void *library = dlopen(driver_file(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD))
      function = dlsym(library, query.name);
    looked_at = loaded;
  }
  query.unchecked = reinterpret_cast<decltype(query.unchecked)>(function.load());
  return query;
}

const Driver &driver() {
  if (!may_call_driver())
    fail(Fault::no_device, "this process was forked after its parent used CUDA, which does not survive a fork",
         "use the CPU in the child, or fork before the first use of a GPU");
  static const auto *const opened = [] {
    const auto *const outcome = new std::variant<Driver, std::string>(open_driver());
    opened_driver = std::get_if<Driver>(outcome);
    return outcome;
  }();
  if (const auto *reason = std::get_if<std::string>(opened))
    fail(Fault::no_device, *reason,
         "ravel::best_device() falls back to the CPU; RAVEL_CUDA_DRIVER names another library");
  return std::get<Driver>(*opened);
}

} // namespace ravel::jit
