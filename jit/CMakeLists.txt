ravel_add_layer(ravel-jit)

llvm_map_components_to_libnames(llvm_libraries orcjit linker X86CodeGen NVPTXCodeGen)
target_link_libraries(ravel-jit PUBLIC ravel-kernels-ir PRIVATE ${llvm_libraries} TBB::tbb ${CMAKE_DL_LIBS})
target_include_directories(ravel-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# The disk cache tells builds apart by it.
target_link_options(ravel-jit INTERFACE LINKER:--build-id)

option(RAVEL_GPU_MATH "Embed libclc, for elementary functions on GPUs" ON)
if(RAVEL_GPU_MATH)
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/libclc.bc)
  include(${PROJECT_SOURCE_DIR}/cmake/libclc.cmake)
  ravel_cut_libclc(${bitcode})
else()
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/empty.bc)
  file(TOUCH ${bitcode})
endif()
set_source_files_properties(cuda/math_library.cpp PROPERTIES
  COMPILE_DEFINITIONS RAVEL_LIBCLC_FILE="${bitcode}"
  OBJECT_DEPENDS ${bitcode})

if(RAVEL_SANITIZE STREQUAL thread)
  # The half of oneTBB that is in its headers would seem to race, since TSan cannot see the other half.
  set_source_files_properties(cpu/threads.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS RAVEL_ANNOTATES_FOR_TSAN)
endif()
