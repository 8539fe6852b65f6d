add_library(uniqd_cpu STATIC chained_scan.c compact.c cpu.c hash_columns.c hash_numbers.c hash_partitions.c
                             hash_passes.c hash_texts.c key_passes.c pages.c parallel.c partition.c pool.c
                             portable.c segments.c serial.c sort.c sort_words.c text_passes.c ties.c)
target_link_libraries(uniqd_cpu PUBLIC uniqd_expr uniqd_proto Threads::Threads)
set_property(SOURCE hash_columns.c hash_numbers.c hash_partitions.c hash_passes.c hash_texts.c key_passes.c
             text_passes.c APPEND PROPERTY COMPILE_OPTIONS ${vector_options})

# cpu.c checks for these same features before it calls into either file.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(uniqd_cpu PRIVATE avx2.c avx512.c)
  # Else a line that is prefetched for an atomic comes shared. A CPU that lacks it does nothing.
  set_property(SOURCE hash_passes.c hash_texts.c APPEND PROPERTY COMPILE_OPTIONS -mprfchw)
  set_source_files_properties(avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c;-mbmi;-mpopcnt")
  set_source_files_properties(avx512.c PROPERTIES COMPILE_OPTIONS
                              "-mavx512bw;-mavx512dq;-mavx512vbmi2;-mavx512vpopcntdq;-mbmi;-mbmi2;-mpopcnt")
endif()

# Without the first, GCC makes no vectors of a loop that chooses between floats. A modulus must
# have the same bits on every back end, so nothing is fused unless the code asks for it.
set_property(SOURCE portable.c avx2.c avx512.c APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math
             -fno-math-errno -ffp-contract=off ${vector_options})
