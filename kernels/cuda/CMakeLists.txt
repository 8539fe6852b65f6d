add_library(uniqd_gpu STATIC backend.c device.c discover.c kernel_cache.c launch_config.c memory.c
  passes.c persistent.c quantum.c stream.c jit/compile.c precompiled/compact.cu
  precompiled/histogram.cu precompiled/key_passes.cu
  precompiled/passes.cu precompiled/persistent.cu precompiled/reduce.cu precompiled/sort.cu)
# The static runtime finds the driver when it starts, so uniqd also runs where there is none.
target_link_libraries(uniqd_gpu PUBLIC uniqd_expr uniqd_proto PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_options(uniqd_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--threads=0>")

# jit/compile.c embeds the headers that NVRTC compiles, and also looks for NVRTC in the toolkit.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} jit/*.cuh primitives/*.h primitives/*.cuh)
list(APPEND embedded kernels/backend/host_device.h kernels/backend/slice.h kernels/passes/chunk.h
  kernels/passes/decode.h kernels/passes/error_stats.h
  proto/include/uniqd/types.h proto/model/facts.h)
set(entries "")
foreach(path IN LISTS embedded)
  string(MAKE_C_IDENTIFIER ${path} name)
  string(REPLACE proto/include/ "" included ${path})
  string(APPEND entries " X(${name}, \"${included}\", \"${path}\")")
endforeach()
file(CONFIGURE OUTPUT kernel_headers.h CONTENT "#define HEADERS(X)${entries}\n")
target_include_directories(uniqd_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set_source_files_properties(jit/compile.c PROPERTIES
  OBJECT_DEPENDS "${embedded}"
  COMPILE_DEFINITIONS TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
