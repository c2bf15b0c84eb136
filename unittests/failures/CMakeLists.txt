# Injected failures. They have a program of their own, since it replaces `operator new`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ravel-failure-tests ${sources} ../support/devices.cpp ../support/test_cache.cpp)
target_include_directories(ravel-failure-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-failure-tests PRIVATE -O0)
target_link_libraries(ravel-failure-tests PRIVATE ravel::ravel GTest::gmock_main ${CMAKE_DL_LIBS})
add_dependencies(ravel-failure-tests ptxsim)

add_test(NAME failures COMMAND ravel-failure-tests --gtest_brief=1)
set_tests_properties(failures PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
