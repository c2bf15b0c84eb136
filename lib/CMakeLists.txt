find_package(Iconv REQUIRED) # a part of glibc, but conda's own hides that one

ravel_add_layer(ravel-lib)
target_link_libraries(ravel-lib PRIVATE simdjson::simdjson Iconv::Iconv)
