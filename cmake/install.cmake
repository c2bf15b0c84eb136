# The library, its headers and a package for find_package(ravel). The headers need no other package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ravel)
install(TARGETS ravel EXPORT ravel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ravel TYPE INCLUDE)
install(FILES LICENSE NOTICE TYPE DOC)
install(EXPORT ravel NAMESPACE ravel:: FILE ravelConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ravelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ravelConfigVersion.cmake DESTINATION ${package_dir})
