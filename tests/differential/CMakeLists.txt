add_library(uniqd_reference STATIC dtypes.c oracle.c reference.c reference_complex.c
                                   reference_functions.c reference_job.c reference_padding.c
                                   reference_set.c reference_sums.c values.c)
target_link_libraries(uniqd_reference PUBLIC uniqd_test_support)

add_library(uniqd_job_cases STATIC aux_outputs.c case_run.c check.c columns.c describe.c
                                   guarded_array.c job_case.c replay_inputs.c stream_check.c
                                   target.c)
target_link_libraries(uniqd_job_cases PUBLIC uniqd_reference uniqd_client uniqd_cuda_program)
add_dependencies(uniqd_job_cases uniqd uniqd-simulated)

add_library(uniqd_case_sets STATIC adds.c bincount.c column_kinds.c complex.c each.c each_case.c
                                   fp8.c generate.c hashing.c keys.c load.c magnitudes.c
                                   regressions.c row_keys.c sampling.c signatures.c single_passes.c
                                   statistics.c value_pool.c whole_rows.c zip.c)
target_link_libraries(uniqd_case_sets PUBLIC uniqd_job_cases)

uniqd_add_test(differential GPU LIBRARIES uniqd_case_sets
               SOURCES common_tests.c in_stream.c test_differential.c)
uniqd_add_test(large GPU LIBRARIES uniqd_job_cases SOURCES test_large.c)

function(add_smaller_card name shared_kib multiprocessors)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE uniqd_daemon uniqd_gpu)
  add_dependencies(uniqd_job_cases ${name})
  if(UNIQD_CUDA)
    target_sources(${name} PRIVATE small_card.c)
    target_compile_definitions(${name} PRIVATE SHARED_KIB=${shared_kib}
                                               MULTIPROCESSORS=${multiprocessors})
    target_link_libraries(${name} PRIVATE CUDA::cudart_static)
    target_link_options(${name} PRIVATE LINKER:--wrap=cudaDeviceGetAttribute)
  endif()
endfunction()
add_smaller_card(uniqd-small-card 64 14)
add_smaller_card(uniqd-rtx-card 99 1024)

# On sm_90, that one's compactions are also compiled from sm_86's source, with its loads and bounds.
if(UNIQD_CUDA AND CMAKE_CUDA_ARCHITECTURES STREQUAL "90-real")
  target_sources(uniqd-rtx-card PRIVATE ${PROJECT_SOURCE_DIR}/kernels/cuda/precompiled/compact.cu)
  set_target_properties(uniqd-rtx-card PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(uniqd-rtx-card PRIVATE
                         $<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_86,code=sm_90>)
endif()

add_library(uniqd_zero_seeds OBJECT zero_seeds.c)
target_link_libraries(uniqd_zero_seeds PRIVATE uniqd_proto)
add_executable(uniqd-colliding)
target_link_libraries(uniqd-colliding PRIVATE uniqd_zero_seeds uniqd_daemon uniqd_gpu)
add_executable(uniqd-simulated-colliding ../support/simulated_gpu.c)
target_link_libraries(uniqd-simulated-colliding PRIVATE uniqd_zero_seeds uniqd_daemon
                                                        uniqd_simulated_kernels)
uniqd_add_test(collisions GPU LIBRARIES uniqd_zero_seeds uniqd_case_sets SOURCES test_collisions.c)
add_dependencies(test-collisions uniqd-colliding uniqd-simulated-colliding)
