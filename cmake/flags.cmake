# Compiler flags for Ravel's own targets. None of them reaches a parent project.

# With no build type, kernels would take many times as long to compile. The user's own -O comes later, and so wins.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "-O2 -DNDEBUG ")
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Wall -Wextra)
else()
  # A parent's settings are inherited. Its -Werror must not stop Ravel's build, nor its -ffast-math change results.
  add_compile_options(-w -fno-fast-math)
  add_link_options(-fno-fast-math)
  set(CMAKE_UNITY_BUILD OFF) # files reuse the names in their anonymous namespaces
endif()
