if(NOT RAVEL_BUILD_COMMAND)
  return()
endif()

# They start the `ravel` that lies beside them, and link none of it.
add_executable(ravel-command-tests command_test.cpp repl_test.cpp sandbox.cpp terminal.cpp)
target_include_directories(ravel-command-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-command-tests PRIVATE -O0)
target_link_libraries(ravel-command-tests PRIVATE GTest::gmock_main util)
add_dependencies(ravel-command-tests ravel-command)

add_test(NAME command COMMAND ravel-command-tests --gtest_brief=1)
