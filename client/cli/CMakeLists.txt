pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

add_subdirectory(table)

# Reading files into arrays, which the example programs and the fuzz targets need too.
add_library(
  uniqd_formats STATIC
  capacity.c memory.c progress.c spread.c text.c
  arrays/arrange.c arrays/array.c arrays/convert.c arrays/date.c arrays/export.c
  arrays/layout.c arrays/spelling.c arrays/time_unit.c arrays/times.c
  formats/checkpoint.c formats/container.c formats/crc.c formats/descr.c formats/input.c
  formats/literal.c formats/named.c formats/npy.c formats/npz.c formats/opened.c formats/raw.c
  formats/safetensors.c formats/tabular.c)
target_link_libraries(uniqd_formats PUBLIC uniqd_client uniqd_proto uniqd_table PkgConfig::LIBZIP
                                           PkgConfig::JANSSON PkgConfig::ZLIB Threads::Threads m)

add_library(
  uniqd_commands STATIC
  commands/commands.c commands/constant.c commands/expression.c commands/inspect.c
  commands/invoke.c commands/jobs.c commands/listing.c commands/meaning.c commands/members.c
  commands/names.c commands/rows.c commands/run.c commands/server.c commands/top.c commands/windows.c
  output/answer.c output/element.c output/grid.c output/npz_write.c output/output.c
  output/overviews.c output/print.c output/safetensors_write.c output/sentences.c output/tables.c
  usage/help.c usage/options.c usage/request.c)
target_link_libraries(uniqd_commands PUBLIC uniqd_formats PRIVATE uniqd_expr)

add_executable(uniqctl main.c)
target_link_libraries(uniqctl PRIVATE uniqd_commands)
install(TARGETS uniqctl)

add_executable(uniqctl-manual usage/manual.c)
target_link_libraries(uniqctl-manual PRIVATE uniqd_commands)
set_target_properties(uniqctl-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(man_page ${PROJECT_BINARY_DIR}/man/man1/uniqctl.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man/man1)
add_custom_command(OUTPUT ${man_page} COMMAND uniqctl-manual > ${man_page} DEPENDS uniqctl-manual)
add_custom_target(uniqctl-man DEPENDS ${man_page})
add_dependencies(uniqctl uniqctl-man)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES usage/uniqctl.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME uniqctl)
