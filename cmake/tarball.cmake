# CPack runs this on the installed tree, before it makes the archive.
if(CPACK_INSTALL_CMAKE_PROJECTS) # an archive of the sources has none
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/make-portable ${CPACK_TEMPORARY_DIRECTORY}
    COMMAND_ERROR_IS_FATAL ANY)
endif()
