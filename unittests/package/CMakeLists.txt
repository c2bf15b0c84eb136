# Each way to get Ravel, with this build's compiler and with the other of g++ and clang.
if(NOT RAVEL_INSTALL OR NOT PROJECT_IS_TOP_LEVEL OR RAVEL_SANITIZE)
  return()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  find_program(RAVEL_OTHER_CXX NAMES clang++-22 clang++)
else()
  find_program(RAVEL_OTHER_CXX g++)
endif()
set(compilers ${CMAKE_CXX_COMPILER})
if(RAVEL_OTHER_CXX)
  list(APPEND compilers ${RAVEL_OTHER_CXX})
else()
  message(WARNING "The packages will be tested with one compiler only")
endif()

foreach(way installed tarball git)
  add_test(NAME package-${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_BINARY_DIR} $<TARGET_SONAME_FILE:ptxsim> ${compilers})
  set_tests_properties(package-${way} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
