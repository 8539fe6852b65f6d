uniqd_add_test(store LIBRARIES uniqd_daemon_store
               SOURCES columns.c damage.c faults.c reading.c fixture.c test_store.c writing.c)
target_compile_definitions(test-store PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}")
# faults.c stands between the store and these calls.
target_link_options(test-store PRIVATE LINKER:--wrap=pwrite,--wrap=fsync,--wrap=renameat)
