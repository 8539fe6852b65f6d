add_library(uniqd_expr STATIC ambiguity.c arithmetic.c code.c compare.c complex_value.c divide.c
                              elements.c interpret.c logic.c lower.c lower_cache.c operands.c
                              parse.c range.c sema.c source.c text.c validity.c value.c)
target_link_libraries(uniqd_expr PUBLIC uniqd_proto m)

# The GPU must give the same bits, so nothing is fused. A column holds one type after another. The
# rest lets the loops use vectors, and changes no result.
set(interpreter_options -ffp-contract=off -fno-strict-aliasing -fno-trapping-math -fno-math-errno
                        ${vector_options})
set_source_files_properties(interpret.c PROPERTIES COMPILE_OPTIONS "${interpreter_options}")
