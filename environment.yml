# What the library and the ravel command are built with, from conda-forge: see docs/installing.md.
name: ravel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64 =14
  - cmake >=3.25
  - ninja
  - pkg-config
  - llvmdev =22.1
  - zlib
  - zstd
  - tbb-devel
  - fmt
  - simdjson
  - cli11
  - libedit
