uniqd_add_test(distinct SOURCES test_routes.c LIBRARIES uniqd_kernels)
uniqd_add_test(sort SOURCES test_sort.c LIBRARIES uniqd_cpu)
uniqd_add_test(hash SOURCES test_hash.c LIBRARIES uniqd_kernels)
uniqd_add_test(keys SOURCES test_keys.c LIBRARIES uniqd_kernels)
