pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)

# Reading files into arrays, which the example programs need too.
add_library(uniqd_formats STATIC arrays/array.c formats/descr.c formats/input.c arrays/layout.c formats/literal.c memory.c formats/npy.c text.c)
target_link_libraries(uniqd_formats PUBLIC uniqd_client uniqd_proto)

add_executable(
  uniqctl
  output/answer.c commands/commands.c commands/constant.c output/element.c usage/help.c commands/inspect.c commands/jobs.c commands/listing.c main.c formats/npz.c usage/options.c
  output/output.c output/print.c usage/request.c commands/rows.c commands/run.c output/sentences.c commands/top.c)
target_link_libraries(uniqctl PRIVATE uniqd_formats PkgConfig::LIBZIP m)
install(TARGETS uniqctl)
