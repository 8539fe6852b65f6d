pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

add_library(uniqd_store STATIC file.c folder.c format.c put.c store.c table.c ../util/guard.c)
target_link_libraries(uniqd_store PUBLIC uniqd_proto PRIVATE PkgConfig::XXHASH)
