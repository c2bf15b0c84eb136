ravel_add_layer(ravel-algorithms)
target_link_libraries(ravel-algorithms PUBLIC ravel-kernels-ir)
