uniqd_add_test(
  service GPU
  SOURCES cgroups.c configuration.c confined.c gpu_changes.c gpus.c groups.c hangups.c idle_gpus.c
          logging.c reloading.c scrapes.c shared_gpus.c supervised.c supervisor.c test_service.c
          ../bench/mps.c ../daemon/fixture.c ../daemon/rpc.c ../daemon/rpc_named.c ../daemon/wire.c
          ../../daemon/util/log.c ../../daemon/util/paths.c)
target_compile_definitions(test-service PRIVATE SAMPLE_CONFIG="${PROJECT_SOURCE_DIR}/deploy/uniqd.conf")
add_dependencies(test-service uniqd uniqd-simulated uniqd-with-directory uniqd_fake_nvml)

add_executable(uniqd-with-directory directory.c)
target_link_libraries(uniqd-with-directory PRIVATE uniqd_daemon uniqd_gpu)
target_link_options(uniqd-with-directory PRIVATE
                    LINKER:--wrap=getpwuid_r,--wrap=getgrgid,--wrap=getgrouplist)

# A sanitizer's runtime makes calls that the unit forbids.
find_program(SYSTEMD_ANALYZE systemd-analyze)
if(SYSTEMD_ANALYZE AND NOT UNIQD_SANITIZE)
  set(unit ${PROJECT_SOURCE_DIR}/systemd/uniqd.service)
  set(lister ${CMAKE_CURRENT_SOURCE_DIR}/allowed_calls.sh)
  # Now, since linting needs the header too.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unit} ${lister})
  execute_process(COMMAND ${lister} ${unit} OUTPUT_VARIABLE allowed COMMAND_ERROR_IS_FATAL ANY)
  file(CONFIGURE OUTPUT allowed_calls.h CONTENT "${allowed}")
  add_executable(confine confine.c)
  target_include_directories(confine PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test-service confine)
endif()

add_test(NAME systemd_units COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unit_test.sh ${CMAKE_COMMAND}
                                    ${PROJECT_BINARY_DIR})
set_tests_properties(systemd_units PROPERTIES SKIP_RETURN_CODE ${skip_return_code})
