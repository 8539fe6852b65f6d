pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# Files of arrays, for uniqctl and the Python package. As it runs in the processes of others, it
# never exits, prints or handles a signal, and reads alike in any locale.
add_library(
  uniqd_files STATIC
  util/cell.c util/memory.c util/progress.c util/text.c
  arrays/arrange.c arrays/array.c arrays/columns.c arrays/fetch.c arrays/layout.c
  arrays/strings.c arrays/take.c arrays/time_unit.c
  formats/checkpoint.c formats/container.c formats/descr.c formats/detect.c formats/folder.c
  formats/foreign.c formats/json.c formats/literal.c formats/npy.c formats/npz.c formats/reader.c
  formats/safetensors.c)
target_link_libraries(uniqd_files PUBLIC uniqd_client uniqd_proto PkgConfig::LIBZIP
                                         PkgConfig::JANSSON PkgConfig::ZLIB m)
