# The tests of the manual. docs/development.md says how a page marks its blocks.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(python ${Python3_EXECUTABLE} -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_custom_target(docs-programs)
function(ravel_add_docs_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ravel::ravel)
  add_dependencies(docs-programs ${name} ptxsim)
endfunction()

ravel_add_docs_program(run-scripts run_scripts.cpp)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page ${pages})
  file(STRINGS ${page} fences REGEX "^```cpp$")
  if(fences)
    cmake_path(GET page STEM name)
    add_custom_command(OUTPUT ${name}.cpp
      COMMAND ${python} ${here}/make_program.py ${page} ${name}.cpp
      DEPENDS ${page} make_program.py pages.py)
    ravel_add_docs_program(docs-${name} ${name}.cpp)
    # A snippet may name a result only to show what it is.
    target_compile_options(docs-${name} PRIVATE -Wno-unused-variable -Wno-unused-but-set-variable)
    set_target_properties(docs-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endforeach()

foreach(kind cpp sh cpu cuda)
  add_test(NAME docs-${kind} COMMAND ${python} ${here}/run_snippets.py ${PROJECT_BINARY_DIR} ${kind})
  # What a page shows must not depend on what the disk cache holds.
  set_tests_properties(docs-${kind} PROPERTIES
    ENVIRONMENT "RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>;RAVEL_CACHE_SIZE=0")
endforeach()
add_test(NAME docs-pages COMMAND ${python} ${here}/check_pages.py)

find_program(RAVEL_DOCS_CLANG clang++-22)
add_test(NAME docs-api COMMAND ${python} ${here}/check_api.py ${RAVEL_DOCS_CLANG})
if(NOT RAVEL_DOCS_CLANG)
  set_tests_properties(docs-api PROPERTIES DISABLED ON)
endif()
