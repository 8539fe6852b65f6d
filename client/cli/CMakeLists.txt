pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Each library links only those above it in this file.
add_library(uniqd_cli_util STATIC util/faults.c util/notice.c util/progress_line.c)
target_link_libraries(uniqd_cli_util PUBLIC uniqd_files Threads::Threads)

add_library(
  uniqd_table STATIC
  table/apostrophe.c table/builder.c table/delimiters.c table/dialect.c table/inference.c table/names.c table/notes.c
  table/number.c table/parser.c table/remarks.c table/sample.c table/scanner.c table/spill.c
  table/table.c table/timestamp.c table/tokenizer.c table/utf8.c table/value.c)
target_link_libraries(uniqd_table PUBLIC uniqd_cli_util)
# A vector load of a cell's two pointers, just stored one by one, stalls store forwarding.
target_compile_options(uniqd_table PRIVATE -fno-tree-slp-vectorize $<$<NOT:$<CONFIG:Debug>>:-O3>)

# All that an argument can name, which the example programs and the fuzz targets read too.
add_library(
  uniqd_formats STATIC
  arrays/constant.c arrays/export.c arrays/times.c
  formats/decoder.c formats/input.c formats/named.c formats/raw.c
  formats/save.c formats/tabular.c formats/writeback.c)
target_link_libraries(uniqd_formats PUBLIC uniqd_table PRIVATE PkgConfig::ZSTD)

add_library(
  uniqd_commands STATIC
  usage/help.c usage/options.c usage/parse.c
  output/answer.c output/csv.c output/element.c output/grid.c output/numbers.c output/phrases.c
  output/print.c output/ranking.c output/statistics.c output/summary.c output/summary_daemon.c
  output/summary_members.c output/tables.c
  commands/batch.c commands/commands.c commands/expression.c commands/gather.c commands/inspect.c
  commands/invoke.c commands/jobs.c commands/keys.c commands/listing.c commands/members.c
  commands/named_arrays.c commands/operands.c commands/pairs.c commands/run.c commands/saving.c
  commands/selection.c commands/sema.c commands/server.c commands/sorting.c commands/token.c
  commands/top.c)
target_link_libraries(uniqd_commands PUBLIC uniqd_formats PRIVATE uniqd_expr)

add_executable(uniqctl main.c)
target_link_libraries(uniqctl PRIVATE uniqd_commands)
install(TARGETS uniqctl)
uniqd_man_page(uniqctl 1 manual.c uniqd_commands)
install(FILES usage/uniqctl.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME uniqctl)
