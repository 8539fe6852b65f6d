# All but the GPU back end, so that the tests can link the same daemon to a simulated one. An
# object library, because an archive would drop nng_fixes.c, which only nng calls.
add_library(
  uniqd_daemon OBJECT
  allocation.c buffer.c cache.c catalog.c claim.c connection.c device.c disposal.c errand.c
  fair_queue.c handle.c headroom.c idle.c import.c job.c lane.c ledger.c limits.c local_endpoint.c log.c
  mailroom.c main.c naming.c ipc_endpoint.c options.c oversight.c paths.c
  placement.c put.c readiness.c request.c room.c scheduler.c server.c shared_pass.c source.c stored.c tokens.c
  trimmer.c user.c)
target_sources(uniqd_daemon PRIVATE activation.c config.c fleet.c manager.c policy.c probe.c reload.c
                                    settings.c vacate.c)
target_sources(uniqd_daemon PRIVATE metrics_http.c metrics_page.c prometheus.c remote.c strangers.c
                                    tcp_endpoint.c)
target_sources(uniqd_daemon PRIVATE cgroup.c check.c lines.c listeners.c)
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
