# Builds standard.cpp with each peer compiler that exists. The standard library's parallel policies run on oneTBB.
foreach(compiler IN ITEMS ${RAVEL_BENCH_GCC} ${RAVEL_BENCH_CLANG})
  if(compiler)
    cmake_path(GET compiler FILENAME name)
    string(MAKE_C_IDENTIFIER "standard ${name}" stem)
    add_custom_command(OUTPUT ${stem}.o
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compiler} -std=c++20 -O3 -w -fPIC -march=${RAVEL_BENCH_ARCH}
              -fopenmp-simd -ffp-contract=fast -fno-math-errno -I${PROJECT_SOURCE_DIR}
              -MD -MF ${stem}.d -o ${stem}.o -c ${CMAKE_CURRENT_LIST_DIR}/standard.cpp
      DEPENDS ${CMAKE_CURRENT_LIST_DIR}/standard.cpp DEPFILE ${stem}.d VERBATIM)
    target_sources(ravel-bench PRIVATE ${stem}.o)
  endif()
endforeach()
target_link_libraries(ravel-bench PRIVATE TBB::tbb)

# Never built: it gives clang-tidy a command for that file.
add_library(ravel-bench-standard OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/standard.cpp)
target_include_directories(ravel-bench-standard PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ravel-bench-standard PRIVATE -fopenmp-simd)
