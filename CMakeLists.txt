cmake_minimum_required(VERSION 3.25)
project(ravel VERSION 0.1.0 DESCRIPTION "A JIT kernel compiler for nested data" LANGUAGES C CXX)

option(RAVEL_BUILD_COMMAND "Build the ravel command" ${PROJECT_IS_TOP_LEVEL})
option(RAVEL_BUILD_TESTS "Build the tests and the PTX simulator" ${PROJECT_IS_TOP_LEVEL})
option(RAVEL_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RAVEL_BUILD_PYTHON "Build the Python module, which needs nanobind and NumPy" OFF)
option(RAVEL_INSTALL "Add Ravel to what is installed" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
include(cmake/flags.cmake)

find_package(fmt 9 REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/speedups.cmake)
  include(cmake/sanitizers.cmake)
endif()

# Each folder of the library is an object library, so that the links between them show which may use which.
function(ravel_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC fmt::fmt)
  target_compile_options(${name} PRIVATE -ffp-contract=off -ffunction-sections -fno-semantic-interposition)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

add_subdirectory(lib)
add_subdirectory(kernels-ir)
add_subdirectory(jit)
add_subdirectory(algorithms)
add_subdirectory(script)

# LLVM is linked in statically and hidden, so that a process may hold another LLVM too.
add_library(ravel SHARED)
add_library(ravel::ravel ALIAS ravel)
target_link_libraries(ravel PRIVATE ravel-lib ravel-kernels-ir ravel-jit ravel-algorithms ravel-script)
target_include_directories(ravel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ravel PUBLIC cxx_std_20)
target_link_options(ravel PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  LINKER:-Bsymbolic-functions LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete)
if(NOT RAVEL_SANITIZE) # whose functions only the program defines
  target_link_options(ravel PRIVATE LINKER:-z,defs)
endif()
set_target_properties(ravel PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
if(RAVEL_BUILD_COMMAND)
  add_subdirectory(tools)
endif()
if(RAVEL_INSTALL)
  include(cmake/install.cmake)
endif()

if(RAVEL_BUILD_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
  # Keeps every test away from the user's own disk cache.
  file(CONFIGURE OUTPUT CTestCustom.cmake CONTENT [[set(ENV{RAVEL_CACHE_DIR} "@PROJECT_BINARY_DIR@/test-cache")]] @ONLY)
  add_subdirectory(unittests)
  if(NOT RAVEL_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()
if(RAVEL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(RAVEL_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
