uniqd_add_test(device GPU LIBRARIES uniqd_client uniqd_cuda_program
               SOURCES ../client/fixture.c ../client/table.c children.c enqueue.c graphs.c growth.c
                       ipc.c ordering.c placement.c probe.c process.c program.c slices.c test_device.c
                       text.c text_tables.c)
add_dependencies(test-device uniqd uniqd-simulated)
# It takes most of a GPU's memory for a moment, and measures what is free.
set_tests_properties(device-gpu PROPERTIES RUN_SERIAL ${UNIQD_CUDA})
