uniqd_add_test(cpu-pool SOURCES test_pool.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-slices SOURCES test_slices.c random_slices.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-backend SOURCES test_backend.c random_slices.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-float-mode SOURCES test_float_mode.c LIBRARIES uniqd_kernels)
uniqd_add_test(cpu-fold SOURCES test_fold.c LIBRARIES uniqd_cpu)
uniqd_add_test(cpu-statistics SOURCES test_statistics.c random_slices.c
               LIBRARIES uniqd_test_lowering uniqd_cpu)
uniqd_add_test(cpu-types SOURCES test_types.c random_slices.c LIBRARIES uniqd_test_lowering)
