ravel_add_layer(ravel-script
  commands.cpp
  completion.cpp
  datum.cpp
  display.cpp
  expressions.cpp
  formulas.cpp
  generators.cpp
  library.cpp
  session.cpp
  statements.cpp
  stores.cpp)
target_link_libraries(ravel-script PUBLIC ravel-kernels-ir)
