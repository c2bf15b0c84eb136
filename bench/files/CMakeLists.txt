add_executable(ravel-bench-files main.cpp)
target_link_libraries(ravel-bench-files PRIVATE ravel::ravel fmt::fmt)
