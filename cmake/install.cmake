# The library, its headers, the command, and packages for CMake and pkg-config. All of it can be moved once installed.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS ravel EXPORT ravel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ravel TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ravel)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ravel)
install(EXPORT ravel NAMESPACE ravel:: FILE ravelConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ravelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ravelConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ravel.pc.in ravel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ravel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET ravel-command)
  # One search path serves the built and the installed command. To make room for changing it on installation, CMake
  # would pad it with an empty entry, and the loader would then look for every library in the working directory.
  file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(ravel-command PROPERTIES
    INSTALL_RPATH "$ORIGIN/${library_from_command};$ORIGIN/../lib"
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ravel-command)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME ravel-${PROJECT_VERSION}-linux-x86_64)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/tarball.cmake)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES /\\.git ^${PROJECT_SOURCE_DIR}/build/)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
