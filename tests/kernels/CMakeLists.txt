uniqd_add_test(lower SOURCES test_lower.c LIBRARIES uniqd_kernels uniqd_reference)
