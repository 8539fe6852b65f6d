add_library(uniqd_gpu STATIC backend.c compact.cu compile.c counts.cu discover.c kernel_cache.c lane.c linger.cu lingerer.c memory.c passes.cu scan.cu status.c)
target_sources(uniqd_gpu PRIVATE distinct.c import.c key_passes.cu sort.cu sort_groups.cu tally.cu tally_parts.cu)
# The static runtime finds the driver when it starts, so uniqd also runs where there is none.
target_link_libraries(uniqd_gpu PUBLIC uniqd_expr uniqd_proto PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_options(uniqd_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--threads=0>")

# compile.c embeds the scan kernel's source, and looks for NVRTC beside the toolkit's libraries too.
set(embedded ../slice.h launch.h program.cuh scan.cuh vector.cuh vector_tester.cuh warp.cuh)
list(TRANSFORM embedded PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(compile.c PROPERTIES
  OBJECT_DEPENDS "${embedded}"
  COMPILE_DEFINITIONS TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
