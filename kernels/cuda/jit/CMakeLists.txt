add_library(uniqd_jit STATIC compile.c disk_cache.c nvrtc.c)
target_link_libraries(uniqd_jit PUBLIC uniqd_expr uniqd_proto CUDA::toolkit
                                PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
set_source_files_properties(nvrtc.c PROPERTIES
  COMPILE_DEFINITIONS TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")

# compile.c embeds the headers that NVRTC compiles.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.cuh
     ${PROJECT_SOURCE_DIR}/kernels/cuda/primitives/*.h ${PROJECT_SOURCE_DIR}/kernels/cuda/primitives/*.cuh)
list(APPEND embedded kernels/backend/columns.h kernels/backend/host_device.h kernels/backend/segments.h
  kernels/backend/slice.h kernels/passes/chunk.h
  kernels/passes/decode.h kernels/passes/error_stats.h kernels/passes/error_sums.h
  kernels/passes/outcome.h proto/include/uniqd/types.h proto/model/facts.h)
set(entries "")
foreach(path IN LISTS embedded)
  string(MAKE_C_IDENTIFIER ${path} name)
  string(REPLACE proto/include/ "" included ${path})
  string(APPEND entries " X(${name}, \"${included}\", \"${path}\")")
endforeach()
file(CONFIGURE OUTPUT kernel_headers.h CONTENT "#define HEADERS(X)${entries}\n")
target_include_directories(uniqd_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# It also embeds their digests, and its own, since it has NVRTC's options.
set(digested ${embedded} kernels/cuda/jit/compile.c)
list(TRANSFORM digested PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE digested_paths)
set(digests ${CMAKE_CURRENT_BINARY_DIR}/kernel_digests.txt)
add_custom_command(OUTPUT ${digests} COMMAND ${CMAKE_COMMAND} -E sha256sum ${digested} > ${digests}
                   DEPENDS ${digested_paths} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
set_source_files_properties(compile.c PROPERTIES OBJECT_DEPENDS ${digests})
