# The first python3 on the path is often a private one, without the system's packages.
string(REPLACE ":" ";" folders "$ENV{PATH}:/usr/bin")
foreach(folder IN LISTS folders)
  if(NOT UNIQD_TEST_PYTHON AND EXISTS "${folder}/python3")
    execute_process(COMMAND ${folder}/python3 -c "import numpy, pytest, sys; sys.exit(sys.version_info < (3, 11))"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(UNIQD_TEST_PYTHON ${folder}/python3 CACHE FILEPATH "Runs uniqctl's tests" FORCE)
    endif()
  endif()
endforeach()

if(UNIQD_TEST_PYTHON)
  add_test(NAME cli COMMAND ${UNIQD_TEST_PYTHON} -B -m pytest -q -rfEs -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli PROPERTIES ENVIRONMENT UNIQD_BIN_DIR=${PROJECT_BINARY_DIR}/bin)
else()
  message(STATUS "uniqctl's tests are disabled: they need Python 3.11 with pytest and NumPy")
  add_test(NAME cli COMMAND ${CMAKE_COMMAND} -E false)
  set_tests_properties(cli PROPERTIES DISABLED TRUE)
endif()
