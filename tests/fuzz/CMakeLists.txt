uniqd_add_test(fuzz-expression SOURCES expression.c test_fuzz_expression.c
               LIBRARIES uniqd_kernels uniqd_problems)

# With clang and UNIQD_SANITIZE=fuzzer-no-link,address,undefined
if(UNIQD_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz-expression expression.c)
  target_link_libraries(fuzz-expression PRIVATE uniqd_kernels)
  target_link_options(fuzz-expression PRIVATE -fsanitize=fuzzer)
endif()

uniqd_add_test(fuzz-request SOURCES request.c test_fuzz_request.c LIBRARIES uniqd_kernels)
if(UNIQD_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz-request request.c)
  target_link_libraries(fuzz-request PRIVATE uniqd_kernels)
  target_link_options(fuzz-request PRIVATE -fsanitize=fuzzer)
endif()

uniqd_add_test(fuzz-table SOURCES table.c test_fuzz_table.c LIBRARIES uniqd_table)
if(UNIQD_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz-table table.c)
  target_link_libraries(fuzz-table PRIVATE uniqd_table)
  target_link_options(fuzz-table PRIVATE -fsanitize=fuzzer)
endif()
