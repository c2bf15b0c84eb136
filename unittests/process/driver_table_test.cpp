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
#define RAVEL_CUDA(name, ...)                                                                                          \
  static_assert(std::is_same_v<decltype(call_of(::name)), DriverCall<__VA_ARGS__>>);                                   \
  static_assert(std::string_view(#name) == TEXT_OF(name));
#include "jit/cuda/driver.def"

TEST(DriverTable, AgreesWithTheToolkitsHeader) {
  EXPECT_EQ(sizeof(CUresult), sizeof(int));
  static_assert(cu::attribute_max_grid_x == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  static_assert(cu::attribute_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  static_assert(cu::attribute_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  static_assert(cu::jit_error_log == CU_JIT_ERROR_LOG_BUFFER);
  static_assert(cu::jit_error_log_size == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

#else

TEST(DriverTable, AgreesWithTheToolkitsHeader) { GTEST_SKIP() << "cuda.h was not found when this was built"; }

#endif

} // namespace
} // namespace ravel::jit
