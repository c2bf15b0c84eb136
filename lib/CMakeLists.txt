ravel_add_layer(ravel-lib)
target_link_libraries(ravel-lib PRIVATE simdjson::simdjson)
