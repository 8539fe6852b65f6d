pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(skip_return_code 77)

add_library(uniqd_test_support STATIC support/daemon.c support/dial.c support/harness.c support/main.c
                                      support/random.c)
target_link_libraries(uniqd_test_support PUBLIC uniqd_proto PkgConfig::CHECK Threads::Threads m)
target_compile_definitions(uniqd_test_support PRIVATE SKIP_RETURN_CODE=${skip_return_code})

# uniqd_add_test(NAME [GPU] SOURCES file... [LIBRARIES target...])
# Builds the check program tests/test-NAME, which ctest runs as NAME. With GPU, the cases that need a
# GPU run as NAME-gpu, so that ctest lists them as skipped where there is none.
function(uniqd_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test GPU "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE ${test_LIBRARIES} uniqd_test_support)
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${skip_return_code})
  if(test_GPU)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT UNIQD_TEST_GPU=none)
    add_test(NAME ${name}-gpu COMMAND test-${name})
    set_tests_properties(${name}-gpu PROPERTIES ENVIRONMENT UNIQD_TEST_GPU=only
                                                SKIP_RETURN_CODE ${skip_return_code})
  endif()
endfunction()

add_library(uniqd_simulated_kernels STATIC support/simulated_kernels.c)
target_link_libraries(uniqd_simulated_kernels PUBLIC uniqd_cpu)

add_executable(uniqd-simulated support/simulated_gpu.c)
target_link_libraries(uniqd-simulated PRIVATE uniqd_daemon uniqd_simulated_kernels)

# Each stand-in is in a folder of its own, where no program finds it by accident.
add_library(uniqd_fake_libcuda SHARED support/fake_cuda/contexts.c support/fake_cuda/memory.c
                                      support/fake_cuda/streams.c)
target_include_directories(uniqd_fake_libcuda PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(uniqd_fake_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake-cuda)

add_library(uniqd_fake_nvml SHARED support/fake_nvml.c)
target_include_directories(uniqd_fake_nvml PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(uniqd_fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake-nvml)

add_library(uniqd_simulated_plugin SHARED support/simulated_plugin.c)
target_link_libraries(uniqd_simulated_plugin PRIVATE uniqd_simulated_kernels uniqd_fake_libcuda m)
set_target_properties(uniqd_simulated_plugin PROPERTIES
                      OUTPUT_NAME uniqd-cuda SOVERSION ${PROJECT_VERSION}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/simulated-plugin)

add_library(uniqd_cuda_program STATIC support/checked_allocator.c support/cuda_program.c)
target_link_libraries(uniqd_cuda_program PUBLIC uniqd_test_support ${CMAKE_DL_LIBS})
add_dependencies(uniqd_cuda_program uniqd_simulated_plugin)
if(TARGET uniqd_plugin)
  add_dependencies(uniqd_cuda_program uniqd_plugin)
endif()

add_subdirectory(cli)
add_subdirectory(bench) # after cli, which finds a Python with pytest
add_subdirectory(client)
add_subdirectory(cpp)
add_subdirectory(cpu)
add_subdirectory(daemon)
add_subdirectory(device)
add_subdirectory(differential)
add_subdirectory(distinct)
add_subdirectory(expr)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(install)
add_subdirectory(kernels)
add_subdirectory(proto)
add_subdirectory(protocol)
add_subdirectory(python)
add_subdirectory(service)
add_subdirectory(store)
add_subdirectory(unit)
