add_subdirectory(ptxsim)
