# Builds the plain loops for ravel-bench: as the reference, and with each peer compiler that exists under sets of options.
set(RAVEL_BENCH_ARCH native CACHE STRING "The -march of the C++ loops that ravel-bench compares with")
find_program(RAVEL_BENCH_GCC g++)
find_program(RAVEL_BENCH_CLANG clang++-22)
# LLVM's OpenMP runtime serves both compilers, so one pool of threads does too.
find_library(RAVEL_BENCH_OPENMP NAMES omp omp5 REQUIRED)
target_link_libraries(ravel-bench PRIVATE ${RAVEL_BENCH_OPENMP})

set_source_files_properties(suite/loops.cpp unseen/loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fopenmp;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>"
  COMPILE_DEFINITIONS "LOOPS_USE=reference;LOOPS_COMPILER=\"\";LOOPS_OPTIONS=\"\"")

function(ravel_add_loops folder compiler name use label)
  set(loops ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/loops.cpp)
  string(MAKE_C_IDENTIFIER "${folder} loops ${name} ${label}" stem)
  add_custom_command(OUTPUT ${stem}.o
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compiler} -std=c++20 -O3 -w -fPIC -fopenmp ${ARGN} -I${PROJECT_SOURCE_DIR}
            -DLOOPS_USE=${use} "-DLOOPS_COMPILER=\"${name}\"" "-DLOOPS_OPTIONS=\"${label}\""
            -MD -MF ${stem}.d -o ${stem}.o -c ${loops}
    DEPENDS ${loops} DEPFILE ${stem}.d VERBATIM)
  target_sources(ravel-bench PRIVATE ${stem}.o)
endfunction()

# The last arguments are what that compiler needs to call libmvec.
function(ravel_add_peer_compiler compiler name)
  # Fused products and a square root without errno, as Ravel has by default.
  set(options_IEEE -ffp-contract=fast -fno-math-errno)
  set(options_fast -ffast-math ${ARGN})
  foreach(math IEEE fast)
    foreach(width 256 512)
      ravel_add_loops(suite ${compiler} ${name} native "${math} math, ${width} bits"
        ${options_${math}} -march=${RAVEL_BENCH_ARCH} -mprefer-vector-width=${width})
    endforeach()
    ravel_add_loops(suite ${compiler} ${name} avx2 "${math} math, x86-64-v3" ${options_${math}} -march=x86-64-v3)
  endforeach()
  ravel_add_loops(unseen ${compiler} ${name} native "IEEE math" ${options_IEEE} -march=${RAVEL_BENCH_ARCH})
  ravel_add_loops(unseen ${compiler} ${name} avx2 "IEEE math, x86-64-v3" ${options_IEEE} -march=x86-64-v3)
endfunction()

if(RAVEL_BENCH_GCC)
  ravel_add_peer_compiler(${RAVEL_BENCH_GCC} g++)
endif()
if(RAVEL_BENCH_CLANG)
  ravel_add_peer_compiler(${RAVEL_BENCH_CLANG} clang -fveclib=libmvec)
endif()
