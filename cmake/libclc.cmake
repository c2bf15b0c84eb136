# Cuts libclc down to the elementary functions that the IR names, and fmod, each with its helpers inlined.
function(ravel_cut_libclc output)
  find_file(RAVEL_LIBCLC nvptx64--.bc PATHS /usr/lib/clc /usr/share/clc PATH_SUFFIXES clc)
  if(NOT RAVEL_LIBCLC)
    message(FATAL_ERROR "libclc's nvptx64--.bc was not found. Name it with -DRAVEL_LIBCLC=FILE, or pass "
                        "-DRAVEL_GPU_MATH=OFF to do without most elementary functions on GPUs.")
  endif()
  find_program(RAVEL_LLVM_OPT opt PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)

  set(table ${PROJECT_SOURCE_DIR}/kernels-ir/ir/elementary.def)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} rows REGEX "^RAVEL_(UNARY|BINARY)")
  foreach(row IN LISTS rows ITEMS "RAVEL_BINARY(fmod)")
    string(REGEX MATCH "\\((.*)\\)" _ ${row})
    set(name ${CMAKE_MATCH_1})
    string(LENGTH ${name} length)
    if(row MATCHES UNARY)
      list(APPEND symbols _Z${length}${name}f _Z${length}${name}d)
    else()
      list(APPEND symbols _Z${length}${name}ff _Z${length}${name}dd)
    endif()
  endforeach()
  list(JOIN symbols , symbols)

  add_custom_command(OUTPUT ${output}
    COMMAND ${RAVEL_LLVM_OPT} ${RAVEL_LIBCLC} -o ${output} "-passes=internalize,globaldce,default<O2>"
            -inline-threshold=100000 -internalize-public-api-list=${symbols}
    DEPENDS ${RAVEL_LIBCLC}
    COMMENT "Cutting libclc down"
    VERBATIM)
endfunction()
