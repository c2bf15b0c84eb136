file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ravel-language-tests ${sources} ../support/test_cache.cpp)
target_include_directories(ravel-language-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-language-tests PRIVATE -O0)
target_link_libraries(ravel-language-tests PRIVATE ravel::ravel GTest::gtest_main)
add_dependencies(ravel-language-tests ptxsim)

add_test(NAME language COMMAND ravel-language-tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(language PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
