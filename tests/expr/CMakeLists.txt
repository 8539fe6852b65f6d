add_library(uniqd_expr_cases STATIC generate.c format.c tree.c)
target_link_libraries(uniqd_expr_cases PUBLIC uniqd_reference)
target_compile_options(uniqd_expr_cases PRIVATE -ffp-contract=off)

add_library(uniqd_test_lowering STATIC lowering.c)
target_link_libraries(uniqd_test_lowering PUBLIC uniqd_kernels uniqd_reference)

uniqd_add_test(language SOURCES test_language.c LIBRARIES uniqd_test_lowering)
uniqd_add_test(shapes SOURCES test_shapes.c LIBRARIES uniqd_test_lowering)
uniqd_add_test(interpreter SOURCES test_interpreter.c LIBRARIES uniqd_test_lowering uniqd_expr_cases)
uniqd_add_test(expressions SOURCES test_expressions.c LIBRARIES uniqd_expr_cases uniqd_job_cases)
uniqd_add_test(expr-text SOURCES test_text.c LIBRARIES uniqd_test_lowering)
