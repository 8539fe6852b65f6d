uniqd_add_test(client LIBRARIES uniqd_client
               SOURCES addresses.c arrays.c calls.c fork.c loss.c process.c scene.c stopping.c
                       submit.c test_client.c threads.c)
add_dependencies(test-client uniqd uniqd-simulated)

add_test(NAME client_linkage COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/linkage_test.sh
                                     $<TARGET_FILE:uniqd_client>)
