# Debian 12 has no NumPy 2, so ./run test makes an environment. A sanitizer's runtime must be loaded
# first, which Python does not do.
set(python ${PROJECT_BINARY_DIR}/python-tools/bin/python)
add_test(NAME python COMMAND ${python} -B -m pytest -q -rfEs -p no:cacheprovider
                             ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES ENVIRONMENT
                     "UNIQD_BIN_DIR=${PROJECT_BINARY_DIR}/bin;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
if(UNIQD_SANITIZE OR NOT EXISTS ${python})
  set_tests_properties(python PROPERTIES DISABLED TRUE)
endif()
