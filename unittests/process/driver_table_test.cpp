// Ravel declares the driver's functions itself. Where the toolkit is installed, this compares them with cuda.h.

#include "jit/cuda/driver.h"

#include <gtest/gtest.h>

#ifdef RAVEL_CUDA_HEADER
#include RAVEL_CUDA_HEADER
#endif

namespace ravel::jit {
namespace {

#ifdef RAVEL_CUDA_HEADER

/// How driver.def spells a type of cuda.h: an enum as `int`, and a pointer to an undefined struct as a handle.
template <class T> auto spelling() {
  if constexpr (std::is_enum_v<T> && sizeof(std::conditional_t<std::is_enum_v<T>, T, char>) == sizeof(int))
    return std::type_identity<int>();
  else if constexpr (std::is_class_v<T>)
    return std::type_identity<void>();
  else if constexpr (std::is_pointer_v<T>)
    return std::type_identity<typename decltype(spelling<std::remove_pointer_t<T>>())::type *>();
  else
    return std::type_identity<T>();
}

template <class... T> DriverCall<typename decltype(spelling<T>())::type...> call_of(CUresult (*)(T...));

#define TEXT_OF(name) #name
// The second assertion fails for a name that cuda.h has replaced with a later version.
#define RAVEL_CUDA(name, since, ...)                                                                                   \
  static_assert(std::is_same_v<decltype(call_of(::name)), DriverCall<__VA_ARGS__>>);                                   \
  static_assert(std::string_view(#name) == TEXT_OF(name) || std::string_view(#name) == "cuEventElapsedTime");
#include "jit/cuda/driver.def"

TEST(DriverTable, AgreesWithTheToolkitsHeader) {
  EXPECT_EQ(sizeof(CUresult), sizeof(int));
  static_assert(cu::attribute_max_grid_x == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  static_assert(cu::attribute_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  static_assert(cu::attribute_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  static_assert(cu::jit_error_log == CU_JIT_ERROR_LOG_BUFFER);
  static_assert(cu::jit_error_log_size == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  static_assert(cu::jit_line_info == CU_JIT_GENERATE_LINE_INFO);
  static_assert(cu::jit_input_ptx == CU_JIT_INPUT_PTX);
  static_assert(cu::attribute_multiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  static_assert(cu::attribute_threads_of_multiprocessor == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  static_assert(cu::attribute_pools == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  static_assert(cu::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
  static_assert(cu::not_ready == CUDA_ERROR_NOT_READY);
  static_assert(cu::event_without_timing == CU_EVENT_DISABLE_TIMING);
  static_assert(cu::pinned_for_all_contexts == CU_MEMHOSTALLOC_PORTABLE);
  static_assert(cu::managed_for_all_streams == CU_MEM_ATTACH_GLOBAL);
  static_assert(cu::pool_release_threshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  static_assert(cu::pointer_context == CU_POINTER_ATTRIBUTE_CONTEXT);
  static_assert(cu::pointer_type == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  static_assert(cu::pointer_is_managed == CU_POINTER_ATTRIBUTE_IS_MANAGED);
  static_assert(cu::pointer_ordinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  static_assert(cu::pointer_range_start == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  static_assert(cu::pointer_range_size == CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  static_assert(cu::pointer_pool == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
  static_assert(cu::memory_on_host == CU_MEMORYTYPE_HOST);
  static_assert(cu::memory_on_device == CU_MEMORYTYPE_DEVICE);
  static_assert(cu::PoolProperties{}.allocation_type == CU_MEM_ALLOCATION_TYPE_PINNED);
  static_assert(cu::PoolProperties{}.location_type == CU_MEM_LOCATION_TYPE_DEVICE);
  static_assert(sizeof(cu::PoolProperties) == sizeof(CUmemPoolProps));
  static_assert(offsetof(cu::PoolProperties, device) == offsetof(CUmemPoolProps, location.id));
  EXPECT_EQ(cu::per_thread_stream, reinterpret_cast<std::intptr_t>(CU_STREAM_PER_THREAD));
}

#else

TEST(DriverTable, AgreesWithTheToolkitsHeader) { GTEST_SKIP() << "cuda.h was not found when this was built"; }

#endif

} // namespace
} // namespace ravel::jit
