find_package(simdjson REQUIRED GLOBAL)

ravel_add_layer(ravel-lib
  allocation.cpp
  array.cpp
  borrow.cpp
  byte_map.cpp
  composer.cpp
  data.cpp
  diagnostics.cpp
  error.cpp
  footprint.cpp
  host_layout.cpp
  hulls.cpp
  layout.cpp
  layout_drawing.cpp
  layout_node.cpp
  leaf_copy.cpp
  memory.cpp
  overlap.cpp
  plan.cpp
  region.cpp
  type.cpp
  views.cpp)
add_subdirectory(formats)
