add_library(uniqd_gpu STATIC backend.c compact.cu compile.c counts.cu discover.c kernel_cache.c lane.c linger.cu lingerer.c memory.c passes.cu row_counts.cu scan.cu shape.c spares.c status.c turn.c)
target_sources(uniqd_gpu PRIVATE distinct.c import.c key_passes.cu sort.cu sort_groups.cu tally.cu tally_parts.cu)
# The static runtime finds the driver when it starts, so uniqd also runs where there is none.
target_link_libraries(uniqd_gpu PUBLIC uniqd_expr uniqd_proto PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_options(uniqd_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--threads=0>")

# compile.c embeds the source of programs' kernels, and looks for NVRTC beside the toolkit's libraries too.
set(embedded compact.cuh compact_program.cuh extras.cuh feed.cuh input.cuh launch.h program.cuh
  record_input.cuh scan.cuh scan_program.cuh squeeze.cuh vector.cuh vector_tester.cuh warp.cuh weigher.cuh)
list(TRANSFORM embedded PREPEND kernels/cuda/)
list(APPEND embedded kernels/backend/host_device.h kernels/backend/slice.h kernels/passes/chunk.h kernels/passes/error_stats.h
  proto/include/uniqd/types.h)
set(entries "")
foreach(path IN LISTS embedded)
  string(MAKE_C_IDENTIFIER ${path} name)
  string(REPLACE proto/include/ "" included ${path})
  string(APPEND entries " X(${name}, \"${included}\", \"${path}\")")
endforeach()
file(CONFIGURE OUTPUT kernel_headers.h CONTENT "#define HEADERS(X)${entries}\n")
target_include_directories(uniqd_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set_source_files_properties(compile.c PROPERTIES
  OBJECT_DEPENDS "${embedded}"
  COMPILE_DEFINITIONS TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
