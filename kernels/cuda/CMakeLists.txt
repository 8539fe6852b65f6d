add_subdirectory(jit)

# The kernels and their launches, which both back ends share.
add_library(uniqd_cuda STATIC context.c kernel_cache.c launch_config.c launches.c
  precompiled/closeness.cu precompiled/compact.cu precompiled/errors.cu precompiled/finish.cu
  precompiled/hash_distinct.cu precompiled/hash_passes.cu precompiled/histogram.cu
  precompiled/key_passes.cu precompiled/passes.cu precompiled/persistent.cu precompiled/reduce.cu
  precompiled/sort.cu precompiled/text_passes.cu)
# The static runtime finds the driver when it starts, so uniqd also runs where there is none.
target_link_libraries(uniqd_cuda PUBLIC uniqd_jit CUDA::cudart_static ${CMAKE_DL_LIBS})
# Line tables, for profilers, more than double the size of the kernels.
set(line_tables $<$<NOT:$<CONFIG:Release>>:-lineinfo>)
target_compile_options(uniqd_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${line_tables};--threads=0>"
                                          "$<$<COMPILE_LANGUAGE:C>:${small_call_options}>")

# The daemon's, which owns its GPUs.
add_library(uniqd_gpu STATIC owned/backend.c owned/device.c owned/discover.c owned/empty_kernel.cu
  owned/lateness.c owned/memory.c owned/passes.c owned/persistent.c owned/quantum.c owned/stream.c)
target_link_libraries(uniqd_gpu PUBLIC uniqd_jit PRIVATE uniqd_cuda)

# libuniqd's, which borrows the caller's context. See backend/plugin.h.
add_library(uniqd_plugin MODULE borrowed/operations.c borrowed/plugin.c borrowed/slots.c)
target_link_libraries(uniqd_plugin PRIVATE uniqd_cuda)
target_compile_options(uniqd_plugin PRIVATE ${small_call_options})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/borrowed/exports.map)
target_link_options(uniqd_plugin PRIVATE LINKER:-soname,libuniqd-cuda.so.${PROJECT_VERSION}
                                         LINKER:--version-script=${exports},--as-needed)
set_target_properties(uniqd_plugin PROPERTIES
  OUTPUT_NAME uniqd-cuda SUFFIX .so.${PROJECT_VERSION} LINK_DEPENDS ${exports})
