enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(UNIQD_BENCH_MARCH native CACHE STRING "-march= for the benchmark's peer on the CPU")

# Its peers take longer to compile than all the rest, so only ./run bench builds it.
add_executable(
  uniqd-bench EXCLUDE_FROM_ALL
  contender.c crowd.c data.c expression.c flood.c layout.c main.c measure.c mps.c parallel.c
  peer_host.c peer_std.cpp private_daemon.c report.c rig.c rows.c study.c study_auto.c
  study_newcomer.c study_pass.c study_share.c study_small.c study_stream.c study_training.c timing.c
  torch.c transport.c)
target_compile_features(uniqd-bench PRIVATE cxx_std_17)
target_compile_definitions(uniqd-bench PRIVATE BENCH_MARCH="${UNIQD_BENCH_MARCH}")
target_compile_options(uniqd-bench PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
target_link_libraries(uniqd-bench PRIVATE uniqd_client uniqd_proto ${NNG_LIBRARY} Threads::Threads m)
set_source_files_properties(peer_std.cpp PROPERTIES COMPILE_OPTIONS
                                                    "-O3;-march=${UNIQD_BENCH_MARCH}")
set(torch_script ${CMAKE_CURRENT_SOURCE_DIR}/torch_peer.py)
set_source_files_properties(torch.c PROPERTIES OBJECT_DEPENDS ${torch_script}
                                               COMPILE_DEFINITIONS TORCH_SCRIPT="${torch_script}")
add_dependencies(uniqd-bench uniqd)

if(UNIQD_CUDA)
  # The peers take a minute to compile for each architecture, so they are built for just one.
  if(CMAKE_CUDA_ARCHITECTURES MATCHES "^[0-9]+(-real)?$")
    set(architecture ${CMAKE_CUDA_ARCHITECTURES})
  elseif(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]+")
    set(architecture ${CMAKE_MATCH_0}-real)
  else()
    set(architecture 90)
  endif()
  set_target_properties(uniqd-bench PROPERTIES CUDA_ARCHITECTURES ${architecture}
                                               CUDA_RUNTIME_LIBRARY Static)
  target_sources(uniqd-bench PRIVATE peer_batch.cu peer_cub.cu peer_gpu.cpp peer_thrust.cu)
  target_compile_options(uniqd-bench PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g0>")
  set_source_files_properties(study_training.c PROPERTIES COMPILE_DEFINITIONS BENCH_CUDA)
  target_link_libraries(uniqd-bench PRIVATE CUDA::cudart_static)
else()
  target_sources(uniqd-bench PRIVATE peer_no_gpu.c)
endif()

add_test(NAME demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh)
set_tests_properties(demo PROPERTIES ENVIRONMENT UNIQD_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
