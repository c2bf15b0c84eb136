# Uses ccache and lld where they are installed. Neither changes what is built.
find_program(RAVEL_CCACHE ccache)
if(RAVEL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${RAVEL_CCACHE})
endif()

find_program(RAVEL_LLD ld.lld PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
if(RAVEL_LLD)
  add_link_options(-fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR})
endif()
