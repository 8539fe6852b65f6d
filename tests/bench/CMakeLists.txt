set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME demo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh)
set_tests_properties(demo PROPERTIES ENVIRONMENT UNIQD_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(UNIQD_TEST_PYTHON)
  add_test(NAME publish COMMAND ${UNIQD_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider
                                ${CMAKE_CURRENT_SOURCE_DIR}/publish)
endif()

enable_language(CXX)
set(UNIQD_BENCH_MARCH native CACHE STRING "-march= for the benchmark's peers on the CPU")
find_package(TBB QUIET)
if(NOT TBB_FOUND)
  message(STATUS "There is no uniqd-bench until ./run bench installs oneTBB")
  return()
endif()
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Its peers take longer to compile than all the rest, so only ./run bench builds it.
add_executable(
  uniqd-bench EXCLUDE_FROM_ALL
  checked_job.c contender.c context.c data.c expression.c first_call.c flood.c floor.c folder.c
  layout.c main.c measure.c mps.c parallel.c peak_rss.c peer_host.c peer_std.cpp
  peer_std_parallel.cpp private_daemon.c processes.c python.c redis.c report.c row_result.c
  row_state.c rows.c runner.c scenario.c scenario_auto.c scenario_beside.c
  scenario_fair.c scenario_list.c
  scenario_newcomer.c scenario_pass.c scenario_scale.c scenario_set.c scenario_share.c
  scenario_small.c scenario_stream.c scenario_task.c scenario_text.c scenario_thrust.c
  scenario_training.c step.c timing.c transport.c unsorted.c)
target_compile_definitions(uniqd-bench PRIVATE BENCH_MARCH="${UNIQD_BENCH_MARCH}")
# CMake would leave out a standard that is the compiler's default, but not clang-tidy's.
target_compile_options(uniqd-bench PRIVATE
                       "$<$<COMPILE_LANGUAGE:CXX>:-std=gnu++17;-Wall;-Wextra;-Wshadow>")
target_link_libraries(uniqd-bench PRIVATE uniqd_client uniqd_proto ${NNG_LIBRARY} PkgConfig::JANSSON
                                          PkgConfig::XXHASH TBB::tbb Threads::Threads m)
set_source_files_properties(peer_std.cpp peer_std_parallel.cpp PROPERTIES COMPILE_OPTIONS
                            "-O3;-g0;-march=${UNIQD_BENCH_MARCH}")
add_dependencies(uniqd-bench uniqd uniqctl)
if(TARGET uniqd_python)
  add_dependencies(uniqd-bench uniqd_python)
endif()

set(modules __main__.py checkpoints.py commands.py engines.py job.py libraries.py package.py
            precompile.py server.py steps.py table_engines.py table_tasks.py tasks.py
            tensor_tasks.py training.py)
list(TRANSFORM modules PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/python/ OUTPUT_VARIABLE module_paths)
set(zip ${CMAKE_CURRENT_BINARY_DIR}/python.zip)
add_custom_command(OUTPUT ${zip} COMMAND ${CMAKE_COMMAND} -E tar cf ${zip} --format=zip ${modules}
                   DEPENDS ${module_paths} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
set_source_files_properties(python.c PROPERTIES OBJECT_DEPENDS ${zip}
                                                COMPILE_DEFINITIONS PYTHON_ZIP="${zip}")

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
  target_sources(uniqd-bench PRIVATE caller.cu peer_batch.cu peer_cub.cu peer_cub_distinct.cu
                                     peer_gpu.cpp peer_thrust.cu thrust_calls.cu)
  if(TARGET uniqd_plugin)
    add_dependencies(uniqd-bench uniqd_plugin)
  endif()
  target_compile_options(uniqd-bench PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g0>")
  target_link_libraries(uniqd-bench PRIVATE CUDA::cudart_static)
else()
  target_sources(uniqd-bench PRIVATE peer_no_gpu.c)
endif()
