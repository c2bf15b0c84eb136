ravel_add_layer(ravel-script)
target_link_libraries(ravel-script PUBLIC ravel-algorithms)
