# uniqd_add_fuzzer(NAME LIBRARY [TEST_LIBRARY...])
# Builds the test fuzz-NAME from NAME.c and test_fuzz_NAME.c. With clang and
# UNIQD_SANITIZE=fuzzer-no-link,address,undefined it builds the fuzzer too.
function(uniqd_add_fuzzer name library)
  uniqd_add_test(fuzz-${name} SOURCES ${name}.c test_fuzz_${name}.c LIBRARIES ${library} ${ARGN})
  if(UNIQD_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzz-${name} ${name}.c)
    target_link_libraries(fuzz-${name} PRIVATE ${library})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

uniqd_add_fuzzer(expression uniqd_kernels uniqd_expr_cases)
uniqd_add_fuzzer(file uniqd_formats)
uniqd_add_fuzzer(mailbox uniqd_proto)
uniqd_add_fuzzer(request uniqd_kernels)
uniqd_add_fuzzer(table uniqd_table)
