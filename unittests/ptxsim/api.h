// The part of the CUDA driver API that the simulator exports, declared here so that it builds without a toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

// clang-format off
#define PTXSIM_RESULTS(X) \
  X(SUCCESS, 0) \
  X(ERROR_INVALID_VALUE, 1) \
  X(ERROR_OUT_OF_MEMORY, 2) \
  X(ERROR_NOT_INITIALIZED, 3) \
  X(ERROR_DEINITIALIZED, 4) \
  X(ERROR_NO_DEVICE, 100) \
  X(ERROR_INVALID_DEVICE, 101) \
  X(ERROR_INVALID_IMAGE, 200) \
  X(ERROR_INVALID_CONTEXT, 201) \
  X(ERROR_NO_BINARY_FOR_GPU, 209) \
  X(ERROR_INVALID_PTX, 218) \
  X(ERROR_JIT_COMPILER_NOT_FOUND, 221) \
  X(ERROR_UNSUPPORTED_PTX_VERSION, 222) \
  X(ERROR_JIT_COMPILATION_DISABLED, 223) \
  X(ERROR_INVALID_HANDLE, 400) \
  X(ERROR_NOT_FOUND, 500) \
  X(ERROR_NOT_READY, 600) \
  X(ERROR_ILLEGAL_ADDRESS, 700) \
  X(ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
  X(ERROR_LAUNCH_TIMEOUT, 702) \
  X(ERROR_CONTEXT_IS_DESTROYED, 709) \
  X(ERROR_MISALIGNED_ADDRESS, 716) \
  X(ERROR_LAUNCH_FAILED, 719) \
  X(ERROR_NOT_SUPPORTED, 801) \
  X(ERROR_UNKNOWN, 999)
// clang-format on

enum CUresult : int {
#define PTXSIM_ENUMERATOR(name, code) CUDA_##name = (code),
  PTXSIM_RESULTS(PTXSIM_ENUMERATOR)
#undef PTXSIM_ENUMERATOR
};

using CUdevice = int;
using CUdeviceptr = std::uint64_t;

// Handles are pointer-sized numbers that are never reused, so a stale one is always recognised.
enum class CUcontext : std::uintptr_t {};
enum class CUmodule : std::uintptr_t {};
enum class CUfunction : std::uintptr_t {};
enum class CUlinkState : std::uintptr_t {};
enum class CUstream : std::uintptr_t {};
enum class CUevent : std::uintptr_t {};
enum class CUmemoryPool : std::uintptr_t {};

enum CUmemorytype : int { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE = 2, CU_MEMORYTYPE_UNIFIED = 4 };

enum CUjit_option : int {
  CU_JIT_INFO_LOG_BUFFER = 3,
  CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES = 4,
  CU_JIT_ERROR_LOG_BUFFER = 5,
  CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
};

enum CUfunction_attribute : int {
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
  CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
  CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
  CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
  CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
  CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
  CU_FUNC_ATTRIBUTE_BINARY_VERSION = 6,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
};

enum CUpointer_attribute : int {
  CU_POINTER_ATTRIBUTE_CONTEXT = 1,
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
  CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3,
  CU_POINTER_ATTRIBUTE_HOST_POINTER = 4,
  CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
  CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
  CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17,
};

inline constexpr int CU_JIT_INPUT_PTX = 1;
inline constexpr unsigned CU_STREAM_NON_BLOCKING = 1;
inline constexpr unsigned CU_EVENT_DISABLE_TIMING = 2;

// The real structures spell out each field twice, for source and destination; the layout is the same.
struct CUDA_MEMCPY2D {
  struct Side {
    std::size_t x_bytes, y;
    CUmemorytype memory_type;
    const void *host;
    CUdeviceptr device;
    void *array;
    std::size_t pitch;
  } source, destination;
  std::size_t width_bytes, height;
};

struct CUDA_MEMCPY3D {
  struct Side {
    std::size_t x_bytes, y, z, level_of_detail;
    CUmemorytype memory_type;
    const void *host;
    CUdeviceptr device;
    void *array, *reserved;
    std::size_t pitch, height;
  } source, destination;
  std::size_t width_bytes, height, depth;
};

/// The leading fields, which are the only ones read.
struct CUmemPoolProps {
  int allocation_type, handle_types, location_type, device;
};

extern "C" {
CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int *version);
CUresult cuGetErrorName(CUresult code, const char **name);
CUresult cuGetErrorString(CUresult code, const char **text);
CUresult cuDeviceGet(CUdevice *device, int ordinal);
CUresult cuDeviceGetCount(int *count);
CUresult cuDeviceGetName(char *name, int capacity, CUdevice device);
CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device);
CUresult cuDeviceTotalMem_v2(std::size_t *bytes, CUdevice device);

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxDestroy_v2(CUcontext context);
CUresult cuCtxGetId(CUcontext context, unsigned long long *id);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext *context);
CUresult cuCtxGetCurrent(CUcontext *context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxGetDevice(CUdevice *device);
CUresult cuCtxSynchronize();

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
CUresult cuModuleUnload(CUmodule module);
CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *link);
CUresult cuLinkAddData_v2(CUlinkState link, int input_type, void *data, std::size_t size, const char *name,
                          unsigned count, CUjit_option *options, void **values);
CUresult cuLinkComplete(CUlinkState link, void **image, std::size_t *size);
CUresult cuLinkDestroy(CUlinkState link);

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function);
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value);
CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                          std::size_t (*shared_for_block)(int), std::size_t shared_bytes,
                                          int block_limit);
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int block,
                                                     std::size_t shared_bytes);
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters,
                        void **extra);

CUresult cuMemAlloc_v2(CUdeviceptr *address, std::size_t size);
CUresult cuMemAllocManaged(CUdeviceptr *address, std::size_t size, unsigned flags);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuMemGetInfo_v2(std::size_t *free, std::size_t *total);
CUresult cuMemAllocAsync(CUdeviceptr *address, std::size_t size, CUstream stream);
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, std::size_t size, CUmemoryPool pool, CUstream stream);
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream);
CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties);
CUresult cuMemPoolDestroy(CUmemoryPool pool);
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value);
CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t bytes_to_keep);
CUresult cuMemHostAlloc(void **pointer, std::size_t size, unsigned flags);
CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags);
CUresult cuMemFreeHost(void *pointer);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address);

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, std::size_t size, CUstream stream);
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, std::size_t size, CUstream stream);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream);
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           std::size_t size, CUstream stream);
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream);
CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream);
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream stream);
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, std::size_t count, CUstream stream);
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream stream);

CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamDestroy_v2(CUstream stream);
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context);
CUresult cuStreamSynchronize(CUstream stream);
CUresult cuStreamQuery(CUstream stream);
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
CUresult cuStreamIsCapturing(CUstream stream, int *status);
CUresult cuEventCreate(CUevent *event, unsigned flags);
CUresult cuEventDestroy_v2(CUevent event);
CUresult cuEventRecord(CUevent event, CUstream stream);
CUresult cuEventQuery(CUevent event);
CUresult cuEventSynchronize(CUevent event);
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
}
