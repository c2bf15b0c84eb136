# Tests of the process as a whole and of what it loads. Most run their body in a fresh copy of ravel-tests.
target_sources(ravel-tests PRIVATE
  allocations_test.cpp disk_cache_test.cpp driver_table_test.cpp drivers_test.cpp lifetime_test.cpp threads_test.cpp
  two_llvms_test.cpp)

find_file(RAVEL_CUDA_HEADER cudaTypedefs.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(RAVEL_CUDA_HEADER)
  cmake_path(REPLACE_FILENAME RAVEL_CUDA_HEADER cuda.h OUTPUT_VARIABLE header)
  set_source_files_properties(driver_table_test.cpp TARGET_DIRECTORY ravel-tests PROPERTIES
    COMPILE_DEFINITIONS RAVEL_CUDA_HEADER="${header}")
endif()
