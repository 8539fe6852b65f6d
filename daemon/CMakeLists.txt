# All but the GPU back end, so that the tests can link the same daemon to a simulated one. An
# object library, because an archive would drop nng_fixes.c, which only nng calls.
add_library(
  uniqd_daemon OBJECT
  acceptor.c activation.c allocation.c buffer.c cache.c catalog.c check.c claim.c config.c
  connection.c device.c disposal.c errand.c fair_queue.c fleet.c handle.c headroom.c idle.c import.c
  ipc_context.c ipc_endpoint.c job.c job_table.c lane.c ledger.c limits.c lines.c listeners.c
  local_endpoint.c log.c mailroom.c main.c manager.c membership.c memfd.c metrics_http.c
  metrics_page.c naming.c
  options.c oversight.c parsing.c paths.c placement.c policy.c probe.c prometheus.c put.c
  readiness.c reload.c remote.c request.c room.c scheduler.c server.c settings.c shared_pass.c
  shutdown.c source.c stored.c strangers.c tcp_endpoint.c throttle.c tokens.c trimmer.c user.c
  vacate.c)
include(nng_fixes.cmake)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET libmicrohttpd libsystemd)
target_link_libraries(uniqd_daemon PUBLIC PkgConfig::SERVICE_LIBRARIES)
target_link_libraries(uniqd_daemon PUBLIC uniqd_kernels uniqd_store uniqd_net PkgConfig::LIBUV
                                          Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(uniqd_daemon PRIVATE ${small_call_options})

add_executable(uniqd)
target_link_libraries(uniqd PRIVATE uniqd_daemon uniqd_gpu)
target_link_options(uniqd PRIVATE ${whole_program_options})
install(TARGETS uniqd)

add_executable(uniqd-manual manual.c limits.c log.c policy.c settings.c)
target_link_libraries(uniqd-manual PRIVATE uniqd_proto Threads::Threads)
set_target_properties(uniqd-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(man_page ${PROJECT_BINARY_DIR}/man/man8/uniqd.8)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man/man8)
add_custom_command(OUTPUT ${man_page} COMMAND uniqd-manual > ${man_page} DEPENDS uniqd-manual)
add_custom_target(uniqd-man DEPENDS ${man_page})
add_dependencies(uniqd uniqd-man)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
