# The first python3 on the path is often a private one, without the system's packages.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE failed OUTPUT_QUIET
                  ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(UNIQD_TEST_PYTHON python3 VALIDATOR has_test_modules)

if(UNIQD_TEST_PYTHON)
  add_test(NAME cli COMMAND ${UNIQD_TEST_PYTHON} -B -m pytest -q -rfEs -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli PROPERTIES ENVIRONMENT UNIQD_BIN_DIR=${PROJECT_BINARY_DIR}/bin)
else()
  message(STATUS "uniqctl's tests are disabled until ./run test installs pytest and NumPy")
  add_test(NAME cli COMMAND ${CMAKE_COMMAND} -E false)
  set_tests_properties(cli PROPERTIES DISABLED TRUE)
endif()
