add_library(uniqd_problems STATIC problem.c spell.c tree.c)
target_link_libraries(uniqd_problems PUBLIC uniqd_reference)
target_compile_options(uniqd_problems PRIVATE -ffp-contract=off)

add_library(uniqd_marks STATIC marks.c)
target_link_libraries(uniqd_marks PUBLIC uniqd_kernels uniqd_reference)

uniqd_add_test(language SOURCES test_language.c LIBRARIES uniqd_marks)
uniqd_add_test(shapes SOURCES test_shapes.c LIBRARIES uniqd_marks)
uniqd_add_test(interpreter SOURCES test_interpreter.c LIBRARIES uniqd_marks uniqd_problems)
uniqd_add_test(expressions SOURCES test_expressions.c LIBRARIES uniqd_problems uniqd_trials)
