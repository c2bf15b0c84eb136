target_sources(ravel-lib PRIVATE
  encoding.cpp
  file_io.cpp
  files.cpp
  json_column.cpp
  json_number.cpp
  json_reader.cpp
  json_writer.cpp
  npy_conversion.cpp
  npy_header.cpp
  npy_reader.cpp
  npy_writer.cpp
  python_literal.cpp
  text_file.cpp)
target_link_libraries(ravel-lib PRIVATE simdjson::simdjson)
