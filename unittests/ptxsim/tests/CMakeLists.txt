add_executable(ptxsim-tests
  calibration_test.cpp
  driver_test.cpp
  fixture.cpp
  instructions_test.cpp
  kernel_checks_test.cpp
  modules_test.cpp)
target_include_directories(ptxsim-tests PRIVATE ..)
target_compile_features(ptxsim-tests PRIVATE cxx_std_20)
target_compile_options(ptxsim-tests PRIVATE -ffp-contract=off -Wall -Wextra)
target_compile_definitions(ptxsim-tests PRIVATE PTXSIM_PROGRAMS_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(ptxsim-tests PRIVATE ptxsim GTest::gtest_main)
# An RPATH, unlike a RUNPATH, wins over a real driver on LD_LIBRARY_PATH.
target_link_options(ptxsim-tests PRIVATE "LINKER:--disable-new-dtags")
set_target_properties(ptxsim-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME ptxsim-tests COMMAND ptxsim-tests)

# Compiles programs/<name>.cu to <name>.ptx with the command that follows. Tests skip when the file is absent.
function(ptxsim_calibrate_with name)
  set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  add_custom_command(
    OUTPUT ${name}.ptx
    COMMAND ${ARGN} ${programs}/${name}.cu -o ${name}.ptx
    DEPENDS ${programs}/${name}.cu ${programs}/cases.h ${programs}/case_kernels.h
    VERBATIM)
  target_sources(ptxsim-tests PRIVATE ${name}.ptx)
endfunction()

find_program(PTXSIM_NVCC nvcc PATHS /usr/local/cuda/bin)
if(PTXSIM_NVCC)
  ptxsim_calibrate_with(nvcc ${PTXSIM_NVCC} -std=c++17 -ptx -arch=sm_90 -fmad=false -lineinfo)
endif()

find_program(PTXSIM_CLANG clang-22)
find_file(PTXSIM_LIBCLC nvptx64--.bc PATHS /usr/lib/clc)
if(PTXSIM_CLANG AND PTXSIM_LIBCLC)
  ptxsim_calibrate_with(clang ${PTXSIM_CLANG} -x c++ -S -O2 --target=nvptx64-nvidia-cuda -march=sm_90 -nogpulib
    -ffp-contract=off -fno-builtin -Wno-linker-warnings -mllvm -inline-threshold=100000
    -Xclang -mlink-builtin-bitcode -Xclang ${PTXSIM_LIBCLC})
endif()
