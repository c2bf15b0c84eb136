# The CUDA peers, in gpu-peers/ beside bin/. nvcc is slow, so neither target is in the default build.
file(GLOB gpu_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(ravel-bench PRIVATE ${gpu_sources})

find_program(RAVEL_BENCH_NVCC nvcc PATHS /usr/local/cuda/bin)
if(NOT RAVEL_BENCH_NVCC)
  return()
endif()
set(RAVEL_BENCH_CUB_ARCHS "80;90;120" CACHE STRING "The GPUs that the CUB peers are built for")
set(folder ${PROJECT_BINARY_DIR}/gpu-peers)

file(GLOB kernels CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/peers/*.cu)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  # The source goes along, for NVRTC.
  add_custom_command(OUTPUT ${folder}/${name}.ptx
    COMMAND ${CMAKE_COMMAND} -E copy ${kernel} ${folder}/${name}.cu
    COMMAND ${RAVEL_BENCH_NVCC} -ptx -arch=compute_80 ${kernel} -o ${folder}/${name}.ptx
    DEPENDS ${kernel} VERBATIM)
  list(APPEND ptx_files ${folder}/${name}.ptx)
endforeach()
add_custom_target(ravel-cuda-peers DEPENDS ${ptx_files})

list(TRANSFORM RAVEL_BENCH_CUB_ARCHS REPLACE "(.+)" "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]"
  OUTPUT_VARIABLE architectures)
add_custom_command(OUTPUT ${folder}/libcub.so
  COMMAND ${RAVEL_BENCH_NVCC} -std=c++17 -O2 -shared -Xcompiler=-fPIC ${architectures} -I${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_LIST_DIR}/cub.cu -o ${folder}/libcub.so
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cub.cu ${CMAKE_CURRENT_LIST_DIR}/cub.h VERBATIM)
add_custom_target(ravel-gpu-peers DEPENDS ${folder}/libcub.so)
add_dependencies(ravel-gpu-peers ravel-cuda-peers)
