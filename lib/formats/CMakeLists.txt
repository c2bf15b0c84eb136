target_sources(ravel-lib PRIVATE
  encoding.cpp
  file_io.cpp
  files.cpp
  json_column.cpp
  json_number.cpp
  json_reader.cpp
  json_writer.cpp
  text_file.cpp)
target_link_libraries(ravel-lib PRIVATE simdjson::simdjson)
