# In a folder of its own, where no program finds it by accident.
add_library(uniqd_fake_libcuda SHARED fake_libcuda.c)
target_include_directories(uniqd_fake_libcuda PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(uniqd_fake_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake-cuda)

uniqd_add_test(device GPU LIBRARIES uniqd_client ${CMAKE_DL_LIBS}
               SOURCES ../client/fixture.c program.c test_device.c)
add_dependencies(test-device uniqd uniqd-simulated uniqd_fake_libcuda)
# It takes most of a GPU's memory for a moment.
set_tests_properties(device-gpu PROPERTIES RUN_SERIAL ${UNIQD_CUDA})
