uniqd_add_test(fuzz-expression SOURCES expression.c test_fuzz_expression.c
               LIBRARIES uniqd_kernels uniqd_problems)

# With clang and UNIQD_SANITIZE=fuzzer-no-link,address,undefined
if(UNIQD_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz-expression expression.c)
  target_link_libraries(fuzz-expression PRIVATE uniqd_kernels)
  target_link_options(fuzz-expression PRIVATE -fsanitize=fuzzer)
endif()
