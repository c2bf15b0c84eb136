# Uses ccache and lld where they are installed. Neither changes what is built.
find_program(RAVEL_CCACHE ccache)
if(RAVEL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let one checkout use what another compiled.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${RAVEL_CCACHE})
endif()

find_program(RAVEL_LLD ld.lld PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
if(RAVEL_LLD)
  # Valgrind cannot read a library whose read-only data has a segment of its own.
  add_link_options(-fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} LINKER:--no-rosegment)
endif()
