# ./run test makes this environment, since Debian has no pynng.
add_test(NAME protocol COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/protocol_test.sh
                               ${PROJECT_BINARY_DIR}/protocol-tools/bin/python)
set_tests_properties(protocol PROPERTIES SKIP_RETURN_CODE ${skip_return_code}
                                         ENVIRONMENT UNIQD_BIN_DIR=${PROJECT_BINARY_DIR}/bin)
