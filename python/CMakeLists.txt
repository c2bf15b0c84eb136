find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(ravel-python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(ravel-python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ravel-python PRIVATE ravel::ravel Python::NumPy)
set_target_properties(ravel-python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ravel
  INSTALL_RPATH $ORIGIN/lib)

# With these links, this folder of the build can stand in PYTHONPATH.
file(GLOB package CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ravel/*.py ravel/*.pyi ravel/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ravel)
foreach(name IN LISTS package)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel holds no links, so the library's one file takes the name that the module asks for.
  set_property(TARGET ravel PROPERTY VERSION)
  set_property(TARGET ravel PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ravel LIBRARY DESTINATION ravel/lib NAMELINK_SKIP)
  install(TARGETS ravel-python LIBRARY DESTINATION ravel)
endif()

if(RAVEL_BUILD_TESTS)
  add_test(NAME python
    COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  add_test(NAME python-install COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-pip ${Python_EXECUTABLE})
  set_tests_properties(python PROPERTIES
    ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>")
  # With this build's compiler, so that ccache has the library already.
  set_tests_properties(python-install PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} SKIP_RETURN_CODE 77)
endif()
