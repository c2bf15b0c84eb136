add_executable(ravel-format-tests
  json_load_test.cpp json_save_test.cpp npy_test.cpp replace_test.cpp scalars_test.cpp ../support/test_cache.cpp)
target_include_directories(ravel-format-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-format-tests PRIVATE -O0)
target_link_libraries(ravel-format-tests PRIVATE ravel::ravel GTest::gmock_main)
add_dependencies(ravel-format-tests ptxsim)

add_test(NAME formats COMMAND ravel-format-tests --gtest_brief=1)
set_tests_properties(formats PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
