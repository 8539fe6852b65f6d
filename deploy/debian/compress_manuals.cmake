# Debian keeps manual pages compressed. CPack runs this on the staged files.
file(GLOB pages "${CPACK_TEMPORARY_DIRECTORY}/usr/share/man/man?/*.[1-8]")
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
