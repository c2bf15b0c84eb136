add_subdirectory(ptxsim)

# Tests of the public interface, in folders that mirror the library's. They are not optimized, which compiles much faster.
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp lib/*.cpp kernels-ir/*.cpp jit/*.cpp)
add_executable(ravel-tests ${sources})
target_include_directories(ravel-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-tests PRIVATE -O0 -ffp-contract=off)
target_link_libraries(ravel-tests PRIVATE ravel::ravel GTest::gmock_main ${CMAKE_DL_LIBS})
add_dependencies(ravel-tests ptxsim)

add_test(NAME cpu-and-simulator COMMAND ravel-tests --gtest_brief=1)
set_tests_properties(cpu-and-simulator PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
