add_executable(particles particles.cpp)
target_link_libraries(particles PRIVATE ravel::ravel)

add_executable(grids grids.cpp)
target_link_libraries(grids PRIVATE ravel::ravel)

add_executable(dimuons dimuons.cpp)
target_link_libraries(dimuons PRIVATE ravel::ravel)

add_executable(countries countries.cpp countries_json.cpp)
target_link_libraries(countries PRIVATE ravel::ravel simdjson::simdjson fmt::fmt)

find_package(Eigen3 NO_MODULE QUIET)
if(Eigen3_FOUND)
  add_executable(eigen eigen.cpp)
  target_link_libraries(eigen PRIVATE ravel::ravel Eigen3::Eigen)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
if(MPI_FOUND)
  add_executable(mpi-stencil mpi_stencil.cpp)
  target_link_libraries(mpi-stencil PRIVATE ravel::ravel MPI::MPI_CXX)
endif()

if(NOT RAVEL_BUILD_TESTS)
  return()
endif()

add_test(NAME particles COMMAND particles)
add_test(NAME particles-without-gpu COMMAND particles)
add_test(NAME grids COMMAND grids)
add_test(NAME countries-sample COMMAND countries)
add_test(NAME countries-reader COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-reader $<TARGET_FILE:countries>)
add_test(NAME countries-real-data WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND sh -c [[
  data=${RAVEL_DATA_DIR:-../shared/data}
  test -f "$data/countries.json" || { echo "$data has no countries.json; set RAVEL_DATA_DIR"; exit 77; }
  exec "$0" "$data/countries.json" "$data/countries.expected.json"]] $<TARGET_FILE:countries>)

set_tests_properties(particles grids countries-sample countries-reader countries-real-data PROPERTIES
  ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>
  FAIL_REGULAR_EXPRESSION "No GPU")
set_tests_properties(countries-real-data PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(particles PROPERTIES
  PASS_REGULAR_EXPRESSION [[muon +at \(-0.70, 0.60, 1.90\) with energy 15.0.*src\[\].hits\[\].on_merge]])
set_tests_properties(particles-without-gpu PROPERTIES
  ENVIRONMENT RAVEL_CUDA_DRIVER=no-such-driver
  PASS_REGULAR_EXPRESSION [[No GPU: .*muon +at \(-0.90, 0.20, 1.30\) with energy 15.0.*bytes of PTX]])

# The counts are those of plain loops in f64.
foreach(device cpu cuda)
  add_test(NAME dimuons-${device} COMMAND dimuons)
  set_tests_properties(dimuons-${device} PROPERTIES
    PASS_REGULAR_EXPRESSION "on ${device}.* 60 GeV +60 .* 85 GeV +218 .* 90 GeV +686 .* 115 GeV +18 ")
endforeach()
set_tests_properties(dimuons-cpu PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=no-such-driver)
set_tests_properties(dimuons-cuda PROPERTIES ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)

function(ravel_skip_test name missing)
  add_test(NAME ${name} COMMAND sh -c "echo '${missing} is not installed' && exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(TARGET eigen)
  add_test(NAME eigen COMMAND eigen)
  set_tests_properties(eigen PROPERTIES
    ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>
    PASS_REGULAR_EXPRESSION "On cpu.*On cuda.*vector<Vector3f> array<f32, 2>")
else()
  ravel_skip_test(eigen Eigen)
endif()

foreach(device cpu cuda)
  if(TARGET mpi-stencil AND MPIEXEC_EXECUTABLE)
    add_test(NAME mpi-${device}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-mpi ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:mpi-stencil> ${device})
  else()
    ravel_skip_test(mpi-${device} MPI)
  endif()
endforeach()
set_tests_properties(mpi-cpu PROPERTIES TIMEOUT 300 ENVIRONMENT RAVEL_CUDA_DRIVER=no-such-driver)
set_tests_properties(mpi-cuda PROPERTIES TIMEOUT 300 ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)

if(TARGET ravel-command)
  add_test(NAME areas-sample WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ./check-areas $<TARGET_FILE:ravel-command> data/islands.json data/islands.expected.json)
  add_test(NAME areas-real-data WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND sh -c [[
    data=${RAVEL_DATA_DIR:-../shared/data}
    exec examples/check-areas "$0" "$data/countries.json" "$data/countries.expected.json"]] $<TARGET_FILE:ravel-command>)
  set_tests_properties(areas-sample areas-real-data PROPERTIES
    ENVIRONMENT RAVEL_CUDA_DRIVER=$<TARGET_SONAME_FILE:ptxsim>)
  set_tests_properties(areas-real-data PROPERTIES SKIP_RETURN_CODE 77)
endif()
