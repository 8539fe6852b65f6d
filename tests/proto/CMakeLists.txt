uniqd_add_test(clock SOURCES test_clock.c)
uniqd_add_test(job SOURCES test_job.c)
uniqd_add_test(names SOURCES test_names.c)
uniqd_add_test(columns SOURCES test_columns.c LIBRARIES uniqd_proto)
