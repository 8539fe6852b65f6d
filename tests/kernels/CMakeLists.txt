uniqd_add_test(missing GPU SOURCES test_missing.c LIBRARIES uniqd_test_lowering uniqd_gpu)
uniqd_add_test(missing-simulated SOURCES test_missing.c ../support/simulated_gpu.c
               LIBRARIES uniqd_test_lowering uniqd_simulated_kernels)
set_tests_properties(missing-simulated PROPERTIES ENVIRONMENT CK_RUN_CASE=gpu)
uniqd_add_test(lower SOURCES test_lower.c LIBRARIES uniqd_test_lowering)
if(UNIQD_CUDA)
  uniqd_add_test(compile SOURCES test_compile.c LIBRARIES uniqd_jit uniqd_kernels)

  uniqd_add_test(disk_cache SOURCES test_disk_cache.c LIBRARIES uniqd_jit)
  target_link_options(test-disk_cache PRIVATE
    LINKER:--wrap=compile_kernel_with,--wrap=compiler_digests,--wrap=driver_cuda_version,--wrap=geteuid)

  uniqd_add_test(nvrtc SOURCES test_nvrtc.c LIBRARIES uniqd_jit)
  target_link_options(test-nvrtc PRIVATE LINKER:--wrap=cudaDriverGetVersion)
  foreach(fake IN ITEMS fake-nvrtc fake-nvrtc-with-soname)
    add_library(${fake} MODULE fake_nvrtc.c)
    target_link_libraries(${fake} PRIVATE CUDA::toolkit)
    set_target_properties(${fake} PROPERTIES C_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(test-nvrtc ${fake})
  endforeach()
  target_link_options(fake-nvrtc-with-soname PRIVATE LINKER:-soname,libnvrtc.so.12)
endif()
