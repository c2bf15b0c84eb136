# A stand-in libcuda.so.1 that interprets PTX: see docs/simulator.md. It is never installed.
add_library(ptxsim SHARED
  driver/allocation.cpp
  driver/control.cpp
  driver/copies.cpp
  driver/devices.cpp
  driver/driver.cpp
  driver/kernels.cpp
  driver/modules.cpp
  driver/options.cpp
  driver/streams.cpp
  driver/work_queue.cpp
  instructions/bitwise.cpp
  instructions/control_flow.cpp
  instructions/conversion.cpp
  instructions/decoder.cpp
  instructions/floating_point.cpp
  instructions/integer.cpp
  instructions/memory.cpp
  instructions/move.cpp
  instructions/warp.cpp
  machine/block.cpp
  machine/global_memory.cpp
  machine/launch.cpp
  machine/race_detector.cpp
  machine/sector_counter.cpp
  ptx/kernel_builder.cpp
  ptx/lexer.cpp
  ptx/parser.cpp
  ptx/syntax.cpp)
target_include_directories(ptxsim PRIVATE .)
target_compile_features(ptxsim PRIVATE cxx_std_20)
# Optimised in every build type, because every GPU test waits for it.
target_compile_options(ptxsim PRIVATE -O2 -ffp-contract=off -fno-semantic-interposition -Wall -Wextra)
target_link_libraries(ptxsim PRIVATE fmt::fmt)
target_link_options(ptxsim PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
set_target_properties(ptxsim PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/ptxsim
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  CXX_VISIBILITY_PRESET default
  VISIBILITY_INLINES_HIDDEN ON)

add_subdirectory(tests)
