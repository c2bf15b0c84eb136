add_subdirectory(docs)
add_subdirectory(fuzz)
add_subdirectory(internal)
add_subdirectory(ptxsim)

# Tests of the public interface, in folders that mirror the library's. They are not optimized, which compiles much faster.
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp lib/*.cpp kernels-ir/*.cpp jit/*.cpp algorithms/*.cpp)
add_executable(ravel-tests ${sources})
target_include_directories(ravel-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-tests PRIVATE -O0 -ffp-contract=off)
target_link_libraries(ravel-tests PRIVATE ravel::ravel GTest::gmock_main ${CMAKE_DL_LIBS})
add_dependencies(ravel-tests ptxsim)
add_subdirectory(differential)
add_subdirectory(process)
add_subdirectory(failures)
add_subdirectory(formats)
add_subdirectory(language)
add_subdirectory(tools)
add_subdirectory(package)

# The simulator keeps each PTX text that it loads, for ptxas to check afterwards.
set(ptx_dir ${CMAKE_CURRENT_BINARY_DIR}/dumped-ptx)
add_test(NAME clear-ptx COMMAND ${CMAKE_COMMAND} -E rm -rf ${ptx_dir})
add_test(NAME cpu-and-simulator COMMAND ravel-tests --gtest_brief=1)
add_test(NAME ptxas COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-ptx ${ptx_dir})
set_tests_properties(clear-ptx PROPERTIES FIXTURES_SETUP no-ptx)
set_tests_properties(cpu-and-simulator PROPERTIES
  ENVIRONMENT "RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>;PTXSIM_DUMP_DIR=${ptx_dir}"
  FIXTURES_REQUIRED no-ptx
  FIXTURES_SETUP ptx)
set_tests_properties(ptxas PROPERTIES FIXTURES_REQUIRED ptx SKIP_RETURN_CODE 77)

add_executable(find-gpu find_gpu.cpp)
target_link_libraries(find-gpu PRIVATE ravel::ravel)
add_test(NAME gpu COMMAND sh -c [["$0" && "$1" --gtest_brief=1 --gtest_filter='*Cuda*-CudaSimulator.*']]
  $<TARGET_FILE:find-gpu> $<TARGET_FILE:ravel-tests>)
set_tests_properties(gpu PROPERTIES ENVIRONMENT_MODIFICATION RAVEL_CUDA_DRIVER=unset: SKIP_RETURN_CODE 77)
