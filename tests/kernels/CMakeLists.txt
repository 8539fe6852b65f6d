uniqd_add_test(lower SOURCES test_lower.c LIBRARIES uniqd_test_lowering)
if(UNIQD_CUDA)
  uniqd_add_test(compile SOURCES test_compile.c LIBRARIES uniqd_gpu uniqd_kernels)
endif()
