ravel_add_layer(ravel-kernels-ir)
target_link_libraries(ravel-kernels-ir PUBLIC ravel-lib)
