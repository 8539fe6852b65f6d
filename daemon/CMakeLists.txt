# All but the GPU back end, so that the tests can link the same daemon to a simulated one. An
# object library, because an archive would drop nng_fixes.c, which only nng calls.
add_library(
  uniqd_daemon OBJECT
  check.c config/file.c config/limits.c config/lines.c config/options.c config/policy.c
  config/settings.c config/tokens.c device/allocator.c device/device.c device/disposal.c
  device/executor.c device/probe.c device/trimmer.c drain.c gpu_manager.c main.c memory/buffer.c
  memory/cache.c memory/reservation.c named/catalog.c named/version.c peer/connection.c
  peer/handle.c quota/groups.c quota/quota.c quota/user.c quota/work.c reload.c rpc/admin.c
  rpc/allocation.c rpc/dispatch.c rpc/import.c rpc/metrics_page.c rpc/named.c rpc/put.c
  sched/fair_queue.c sched/idle.c sched/job.c sched/job_table.c sched/parsing.c sched/placement.c
  sched/readiness.c sched/scheduler.c sched/shared_scan.c sched/shutdown.c sched/source.c server.c
  systemd.c transport/acceptor.c transport/activation.c transport/http_endpoint.c
  transport/ipc_context.c transport/ipc_endpoint.c transport/listeners.c
  transport/local_endpoint.c transport/preauth.c transport/remote.c transport/ring_poller.c
  transport/tcp_endpoint.c util/log.c util/memfd.c util/paths.c util/prometheus.c util/rwlock.c
  util/throttle.c)
include(transport/nng_fixes.cmake)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET libmicrohttpd libsystemd)
target_link_libraries(uniqd_daemon PUBLIC PkgConfig::SERVICE_LIBRARIES)
target_link_libraries(uniqd_daemon PUBLIC uniqd_kernels uniqd_store uniqd_net PkgConfig::LIBUV
                                          Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(uniqd_daemon PRIVATE ${small_call_options})

add_executable(uniqd)
target_link_libraries(uniqd PRIVATE uniqd_daemon uniqd_gpu)
target_link_options(uniqd PRIVATE ${whole_program_options})
install(TARGETS uniqd)

add_executable(uniqd-manual config/manual.c config/limits.c config/policy.c config/settings.c util/log.c)
target_link_libraries(uniqd-manual PRIVATE uniqd_proto Threads::Threads)
set_target_properties(uniqd-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(man_page ${PROJECT_BINARY_DIR}/man/man8/uniqd.8)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man/man8)
add_custom_command(OUTPUT ${man_page} COMMAND uniqd-manual > ${man_page} DEPENDS uniqd-manual)
add_custom_target(uniqd-man DEPENDS ${man_page})
add_dependencies(uniqd uniqd-man)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
