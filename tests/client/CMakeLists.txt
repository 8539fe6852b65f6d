enable_language(CXX)

uniqd_add_test(client GPU LIBRARIES uniqd_client
               SOURCES abi.c addresses.c admin.c algorithms.c arrays.c auto.c calls.c children.c
                       columns.c daemon_loss.c discovery.c fallback.c fields.cpp fixture.c fork.c
                       formats.c hangups.c hashing.c locks.c mailbox.c named.c named_faults.c
                       placement.c process.c records.c routes.c set_model.c sets.c staging.c
                       stopping.c submit.c table.c test_client.c threads.c)
target_compile_definitions(test-client PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/tests/store")
add_dependencies(test-client uniqd uniqd-simulated)
set_target_properties(test-client PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)

add_test(NAME client_linkage COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/linkage_test.sh
                                     $<TARGET_FILE:uniqd_client>)
