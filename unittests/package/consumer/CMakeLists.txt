# A project that uses Ravel. ../check copies it out of the checkout, and adds particles.cpp.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(RAVEL_URL)
  # Settings that Ravel inherits, and could not be built with or would give wrong results with.
  add_compile_options(-Werror -Wfloat-equal -ffast-math)
  set(CMAKE_UNITY_BUILD ON)

  include(FetchContent)
  FetchContent_Declare(ravel GIT_REPOSITORY ${RAVEL_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ravel)

  if(CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD OR TARGET ravel-tests OR TARGET simdjson::simdjson)
    message(FATAL_ERROR "Ravel changed its parent")
  endif()
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
  set(CMAKE_UNITY_BUILD OFF)
else()
  find_package(ravel 0.0 QUIET)
  if(ravel_FOUND)
    message(FATAL_ERROR "Another minor version must not do")
  endif()
  find_package(ravel 0.1 REQUIRED)
endif()

# Warnings in system headers are not shown.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Werror)

add_executable(particles particles.cpp)
target_link_libraries(particles PRIVATE ravel::ravel)
add_executable(every-header every_header.cpp)
target_link_libraries(every-header PRIVATE ravel::ravel)
