ravel_add_layer(ravel-jit
  cpu/cpu_executable.cpp
  cpu/cpu_target.cpp
  cpu/loader.cpp
  cpu/threads.cpp
  cuda/architectures.cpp
  cuda/context.cpp
  cuda/cuda_executable.cpp
  cuda/cuda_target.cpp
  cuda/driver.cpp
  cuda/math_library.cpp
  executable.cpp
  inspect/benchmark.cpp
  inspect/data_copy.cpp
  inspect/explain.cpp
  inspect/explain_loops.cpp
  inspect/reports.cpp
  inspect/timing.cpp
  launch/differences.cpp
  launch/inputs.cpp
  launch/kernel.cpp
  launch/module.cpp
  launch/result.cpp
  launch/signature.cpp
  launch/staging.cpp
  lower/access_groups.cpp
  lower/arithmetic.cpp
  lower/codegen.cpp
  lower/control_flow.cpp
  lower/lowering.cpp
  lower/memory_access.cpp
  lower/reductions.cpp
  lower/task.cpp
  lower/wide_access.cpp
  lower/wide_plan.cpp
  program.cpp)

llvm_map_components_to_libnames(llvm_libraries orcjit linker X86CodeGen NVPTXCodeGen)
target_link_libraries(ravel-jit PUBLIC ravel-kernels-ir PRIVATE ${llvm_libraries} TBB::tbb ${CMAKE_DL_LIBS})
target_include_directories(ravel-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

include(${PROJECT_SOURCE_DIR}/cmake/libclc.cmake)
ravel_cut_libclc(${CMAKE_CURRENT_BINARY_DIR}/libclc.bc)
set_source_files_properties(cuda/math_library.cpp PROPERTIES
  COMPILE_DEFINITIONS RAVEL_LIBCLC_FILE="${CMAKE_CURRENT_BINARY_DIR}/libclc.bc"
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libclc.bc)
