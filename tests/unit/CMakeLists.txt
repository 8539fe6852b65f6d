# The daemon's modules with no daemon. Each program links one layer, and so only those below it.
uniqd_add_test(cache SOURCES test_cache.c users.c ../../kernels/backend/no_gpu.c
               LIBRARIES uniqd_daemon_memory)
uniqd_add_test(fair-queue SOURCES test_fair_queue.c users.c LIBRARIES uniqd_daemon_sched)
uniqd_add_test(quota SOURCES test_quota.c users.c LIBRARIES uniqd_daemon_quota)
uniqd_add_test(rwlock SOURCES test_rwlock.c LIBRARIES uniqd_daemon_util)
uniqd_add_test(sharing SOURCES test_sharing.c LIBRARIES uniqd_daemon_device)
uniqd_add_test(throttle SOURCES test_throttle.c LIBRARIES uniqd_daemon_util)
