# Tests of what the shared library hides. They link its first two layers directly, and so need no LLVM.
add_executable(ravel-internal-tests ir_test.cpp)
target_compile_options(ravel-internal-tests PRIVATE -O0)
target_link_libraries(ravel-internal-tests PRIVATE ravel-lib ravel-kernels-ir GTest::gmock_main)
add_test(NAME internal COMMAND ravel-internal-tests --gtest_brief=1)

# Each mistake in mistakes.cpp must be refused by the compiler, with an error that matches `message`.
function(ravel_expect_compile_error mistake message)
  add_test(NAME does-not-compile-${mistake}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include -DMISTAKE_${mistake}
            ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp)
  set_tests_properties(does-not-compile-${mistake} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*${message}")
endfunction()

ravel_expect_compile_error(and "ravel::and_then")
ravel_expect_compile_error(or "ravel::or_else")
ravel_expect_compile_error(if "ravel::if_")
ravel_expect_compile_error(assign "deleted")
ravel_expect_compile_error(update "(no match|no viable)")
ravel_expect_compile_error(capture "(no match|no viable|discards qualifiers)")

# With no mistake selected, it compiles.
add_library(ravel-no-mistakes OBJECT mistakes.cpp)
target_include_directories(ravel-no-mistakes PRIVATE ${PROJECT_SOURCE_DIR}/include)
