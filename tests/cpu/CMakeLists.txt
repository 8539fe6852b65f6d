uniqd_add_test(cpu-pool SOURCES test_pool.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-slices SOURCES test_slices.c trial.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-backend SOURCES test_backend.c trial.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-fold SOURCES test_fold.c LIBRARIES uniqd_cpu)
