uniqd_add_test(job SOURCES test_job.c)
