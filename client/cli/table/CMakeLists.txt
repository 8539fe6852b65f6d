find_library(LIBCSV csv REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash) # only its header

add_library(uniqd_table STATIC cell.c dictionary.c evidence.c filling.c instant.c lines.c number.c
                               outline.c reading.c scouts.c spill.c table.c value.c walk.c)
target_link_libraries(uniqd_table PUBLIC uniqd_formats uniqd_proto PRIVATE ${LIBCSV} Threads::Threads)
# It would load in one piece a cell's two pointers, just stored apart, which stalls on every cell.
target_compile_options(uniqd_table PRIVATE -fno-tree-slp-vectorize)
