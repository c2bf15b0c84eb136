# For the presets `address` and `thread`, which need clang. See docs/guarantees.md.
set(RAVEL_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

if(RAVEL_SANITIZE)
  # The check of function types reads what lies before a function, which generated code does not have.
  set(flags -fsanitize=${RAVEL_SANITIZE} -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_options(${flags} -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(${flags})
endif()
