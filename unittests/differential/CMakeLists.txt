# It links the library's layers directly, since the shared library hides the IR.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ravel-differential ${sources} ../support/guarded_memory.cpp)
target_compile_options(ravel-differential PRIVATE -ffp-contract=off)
target_link_libraries(ravel-differential PRIVATE ravel-lib ravel-kernels-ir ravel-jit ravel-algorithms)
add_dependencies(ravel-differential ptxsim)

add_test(NAME differential COMMAND ravel-differential 0 600)
set_tests_properties(differential PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
