#include "jit/cuda/gpus.h"

#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <atomic>

namespace ravel {
namespace jit {
namespace {

std::atomic<bool> is_any_open = false;

struct Registry {
  std::recursive_mutex mutex;
  std::map<int, Gpu *> by_ordinal;
  /// With the driver's id of the context where it has one, since a new context may get the handle of a destroyed one.
  std::map<std::pair<CudaHandle, unsigned long long>, Gpu *> by_context;

  static Registry &instance() {
    driver(); // a forked child must not take a lock that a thread of its parent held
    static auto *const registry = new Registry;
    return *registry;
  }

  Gpu *&entry(CudaHandle context) {
    unsigned long long id = 0;
    if (driver().cuCtxGetId.unchecked)
      driver().cuCtxGetId(context, &id);
    return by_context[{context, id}];
  }
};

} // namespace

Gpu &gpu_numbered(int ordinal) {
  if (const int count = driver().device_count; ordinal < 0 || ordinal >= count)
    fail(Fault::no_device, fmt::format("there is no GPU {}: the driver reports {}", ordinal, counted(count, "device")));
  Registry &registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  Gpu *&gpu = registry.by_ordinal[ordinal];
  if (!gpu) {
    int device = 0;
    driver().cuDeviceGet(&device, ordinal);
    target_of(device); // before a context takes memory on a GPU that cannot be used
    CudaHandle context = nullptr;
    driver().cuDevicePrimaryCtxRetain(&context, device);
    const CudaContext::Current current(context);
    Gpu *&entry = registry.entry(context); // first, since it may throw
    gpu = entry = new Gpu(context, device, true);
    is_any_open = true;
  }
  return *gpu;
}

Gpu &gpu_in_context(CudaHandle context) {
  Registry &registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  Gpu *&gpu = registry.entry(context);
  if (gpu)
    return *gpu;
  const CudaContext::Current current(context);
  int device = 0;
  driver().cuCtxGetDevice(&device);
  // It may be the primary context, which only retaining that tells. One that is not active need not be started.
  unsigned flags = 0;
  int is_active = 0;
  driver().cuDevicePrimaryCtxGetState(device, &flags, &is_active);
  if (is_active != 0)
    gpu_numbered(device);
  if (!gpu)
    gpu = new Gpu(context, device, false);
  return *gpu;
}

std::vector<Gpu *> open_gpus() {
  std::vector<Gpu *> open;
  if (!is_any_open)
    return open;
  Registry &registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  for (const auto &[ordinal, gpu] : registry.by_ordinal)
    if (gpu)
      open.push_back(gpu);
  return open;
}

Gpu *gpu_with_pool(CudaHandle pool) {
  Registry &registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  for (const auto &[context, gpu] : registry.by_context)
    if (pool && gpu && gpu->allocator.pool() == pool)
      return gpu;
  return nullptr;
}

} // namespace jit

Device cuda(int ordinal) { return jit::gpu_numbered(ordinal).home.device(); }

int cuda_device_count() {
  try {
    return jit::driver().device_count;
  } catch (const Error &) {
    return 0;
  }
}

Device best_device(std::string *why_not_gpu) {
  try {
    return cuda();
  } catch (const Error &error) {
    if (why_not_gpu)
      *why_not_gpu = error.diagnostics().front().reason;
    return cpu();
  }
}

} // namespace ravel
