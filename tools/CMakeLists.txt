find_package(CLI11 2.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

add_executable(ravel-command
  command_line.cpp console.cpp history.cpp keyboard.cpp line_editor.cpp main.cpp progress.cpp repl.cpp terminal.cpp)
target_include_directories(ravel-command PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ravel-command PRIVATE ravel::ravel CLI11::CLI11 fmt::fmt PkgConfig::libedit)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS RAVEL_VERSION="${PROJECT_VERSION}")
set_target_properties(ravel-command PROPERTIES OUTPUT_NAME ravel)
