set(RAVEL_BENCH_ARCH native CACHE STRING "The -march of the plain loops that ravel-bench compares with")

find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp groups/*.cpp)
add_executable(ravel-bench kernels.cpp main.cpp nvrtc.cpp workloads.cpp ${sources})
set_source_files_properties(harness/python.cpp PROPERTIES
  COMPILE_DEFINITIONS RAVEL_BENCH_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers")
target_include_directories(ravel-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ravel-bench PRIVATE ravel::ravel fmt::fmt CLI11::CLI11 ${CMAKE_DL_LIBS})

foreach(name preferred_width widest)
  add_library(plain-loops-${name} OBJECT plain_loops.cpp)
  target_include_directories(plain-loops-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(plain-loops-${name} PRIVATE PLAIN_LOOPS_NAME=${name})
  # Fused products and a square root without errno, as Ravel has by default.
  target_compile_options(plain-loops-${name} PRIVATE -O3 -march=${RAVEL_BENCH_ARCH} -ffp-contract=fast -fno-math-errno)
  target_link_libraries(ravel-bench PRIVATE plain-loops-${name})
endforeach()
target_compile_options(plain-loops-widest PRIVATE -mprefer-vector-width=512)

# Only that it runs and that its results are right: no test depends on time.
add_test(NAME bench-results COMMAND ravel-bench --quick)

add_subdirectory(files)
