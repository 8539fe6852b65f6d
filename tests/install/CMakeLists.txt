enable_language(CXX)

list(JOIN sanitize " " program_flags)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${CMAKE_COMMAND}
                              ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_PREFIX}
                              $<IF:$<BOOL:${UNIQD_CUDA}>,ON,OFF>)
set_tests_properties(install PROPERTIES ENVIRONMENT
                     "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CFLAGS=${program_flags}")

add_test(NAME toolkit COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/toolkit_test.sh ${CMAKE_COMMAND})
