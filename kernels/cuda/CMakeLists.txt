add_library(uniqd_gpu STATIC backend.c compact.cu discover.c lane.c memory.c scan.cu status.c)
# The static runtime finds the driver when it starts, so uniqd also runs where there is none.
target_link_libraries(uniqd_gpu PUBLIC uniqd_proto PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_options(uniqd_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--threads=0>")
