// Entry points for initialisation, devices and contexts.
#include "driver/driver.h"
#include "ptx/special_registers.h"

#include <cstdio>

using namespace ptxsim;

namespace {

long long device_attribute(const Options &options, int attribute) {
  switch (attribute) {
  case 1:                                          // MAX_THREADS_PER_BLOCK
  case 2:                                          // MAX_BLOCK_DIM_X
  case 3: return max_threads_per_block;            // MAX_BLOCK_DIM_Y
  case 4: return max_block_z;                      // MAX_BLOCK_DIM_Z
  case 5: return options.max_grid_x;               // MAX_GRID_DIM_X
  case 6:                                          // MAX_GRID_DIM_Y
  case 7: return max_grid_y_and_z;                 // MAX_GRID_DIM_Z
  case 8: return default_shared_bytes;             // MAX_SHARED_MEMORY_PER_BLOCK
  case 10: return warp_size;                       // WARP_SIZE
  case 11: return max_pitch;                       // MAX_PITCH
  case 16: return options.multiprocessors;         // MULTIPROCESSOR_COUNT
  case 38: return 1 << 20;                         // L2_CACHE_SIZE
  case 39: return max_threads_per_multiprocessor;  // MAX_THREADS_PER_MULTIPROCESSOR
  case 75: return options.sm / 10;                 // COMPUTE_CAPABILITY_MAJOR
  case 76: return options.sm % 10;                 // COMPUTE_CAPABILITY_MINOR
  case 81:                                         // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
  case 97: return opt_in_shared_bytes(options.sm); // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
  case 106: return max_blocks_per_multiprocessor;  // MAX_BLOCKS_PER_MULTIPROCESSOR
  case 115: return options.pool_support;           // MEMORY_POOLS_SUPPORTED
  case 9:                                          // TOTAL_CONSTANT_MEMORY
  case 12:                                         // MAX_REGISTERS_PER_BLOCK
  case 82: return 65536;                           // MAX_REGISTERS_PER_MULTIPROCESSOR
  case 19:                                         // CAN_MAP_HOST_MEMORY
  case 83:                                         // MANAGED_MEMORY
  case 41: return 1;                               // UNIFIED_ADDRESSING
  case 17:                                         // KERNEL_EXEC_TIMEOUT
  case 18:                                         // INTEGRATED
  case 20:                                         // COMPUTE_MODE
  case 88:                                         // PAGEABLE_MEMORY_ACCESS
  case 95: return 0;                               // COOPERATIVE_LAUNCH
  default: fail(CUDA_ERROR_INVALID_VALUE, "device attribute {} is not implemented", attribute);
  }
}

Context &live_context(Driver &driver, CUcontext context) {
  const auto found = driver.contexts.find(device_of(context));
  if (found == driver.contexts.end() || found->second.retained == 0)
    fail(CUDA_ERROR_INVALID_CONTEXT, "not a retained context");
  return found->second;
}

void push(Driver &driver, CUcontext context, bool replace_top) {
  live_context(driver, context);
  ContextStack &stack = ContextStack::of_this_thread();
  if (replace_top && stack.depth > 0)
    --stack.depth;
  require(stack.depth < stack.contexts.size(), "too many contexts are pushed and not popped");
  stack.contexts[stack.depth++] = context;
}

} // namespace

CUresult cuInit(unsigned flags) {
  return enter(__func__, Needs::nothing, [&](Driver &driver) {
    require(flags == 0, "the flags must be 0");
    driver.initialize();
  });
}

CUresult cuDriverGetVersion(int *version) {
  return enter(__func__, Needs::nothing, [&](Driver &driver) { deref(version) = driver.options.driver_version; });
}

CUresult cuGetErrorName(CUresult code, const char **name) {
#define PTXSIM_ROW(name, code) {CUDA_##name, "CUDA_" #name},
  static constexpr std::pair<CUresult, const char *> names[] = {PTXSIM_RESULTS(PTXSIM_ROW)};
#undef PTXSIM_ROW
  if (!name)
    return CUDA_ERROR_INVALID_VALUE;
  *name = nullptr;
  for (const auto &[known, spelling] : names)
    if (known == code)
      *name = spelling;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **text) { return cuGetErrorName(code, text); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(ordinal);
    deref(device) = ordinal;
  });
}

CUresult cuDeviceGetCount(int *count) {
  return enter(__func__, Needs::init, [&](Driver &driver) { deref(count) = driver.options.devices; });
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    require(capacity > 0, "there is no room for the name");
    std::snprintf(&deref(name), capacity, "PTX simulator %d", device);
  });
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    deref(value) = device_attribute(driver.options, attribute);
  });
}

CUresult cuDeviceTotalMem_v2(std::size_t *bytes, CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    deref(bytes) = driver.options.memory_limit;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    deref(context) = context_of(device);
    if (driver.contexts[device].retained++ == 0)
      driver.create_context(device);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    deref(flags) = 0;
    deref(active) = driver.contexts[device].retained > 0;
  });
}

// The handle of a destroyed context is given out again, as a real driver may.
CUresult cuCtxCreate_v2(CUcontext *context, unsigned, CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    do
      device += most_gpus;
    while (driver.contexts[device].retained > 0);
    deref(context) = context_of(device);
    driver.contexts[device].retained = 1;
    driver.create_context(device);
    push(driver, *context, false);
  });
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    live_context(driver, context);
    if (device_of(context) < most_gpus)
      fail(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    driver.destroy_context(device_of(context));
    if (ContextStack &stack = ContextStack::of_this_thread(); stack.top() == context)
      --stack.depth;
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  return enter(__func__, Needs::init, [&](Driver &driver) { deref(id) = live_context(driver, context).id; });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    driver.check_device(device);
    Context &primary = driver.contexts[device];
    if (primary.retained == 0)
      fail(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--primary.retained == 0)
      driver.destroy_context(device);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return enter(__func__, Needs::init, [&](Driver &driver) { push(driver, context, false); });
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  return enter(__func__, Needs::init, [&](Driver &) {
    ContextStack &stack = ContextStack::of_this_thread();
    if (stack.depth == 0)
      fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    if (context)
      *context = stack.top();
    --stack.depth;
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return enter(__func__, Needs::init, [&](Driver &) { deref(context) = ContextStack::of_this_thread().top(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return enter(__func__, Needs::init, [&](Driver &driver) {
    if (context != CUcontext{})
      push(driver, context, true);
    else if (ContextStack &stack = ContextStack::of_this_thread(); stack.depth > 0)
      --stack.depth;
  });
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return enter(__func__, Needs::init, [&](Driver &driver) { deref(device) = gpu_of(driver.current_device()); });
}
