find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp groups/*.cpp soak/*.cpp suite/*.cpp unseen/*.cpp)
add_executable(ravel-bench main.cpp ${sources})
target_include_directories(ravel-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ravel-bench PRIVATE ravel::ravel fmt::fmt CLI11::CLI11 ${CMAKE_DL_LIBS})
set_source_files_properties(harness/python.cpp PROPERTIES
  COMPILE_DEFINITIONS RAVEL_BENCH_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers")
include(suite/loops.cmake)
include(algorithms/standard.cmake)

# Only that it runs and that its results are right: no test depends on time.
add_test(NAME bench-results COMMAND ravel-bench --quick)
set_tests_properties(bench-results PROPERTIES ENVIRONMENT_MODIFICATION RAVEL_BENCH_PYTHON=unset:)

include(gpu/peers.cmake)
add_subdirectory(files)
