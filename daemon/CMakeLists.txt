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
include(nng_fixes.cmake)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET inih libmicrohttpd libsystemd)
target_link_libraries(uniqd_daemon PUBLIC PkgConfig::SERVICE_LIBRARIES)
target_link_libraries(uniqd_daemon PUBLIC uniqd_kernels uniqd_store uniqd_net PkgConfig::LIBUV
                                          Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(uniqd_daemon PRIVATE ${small_call_options})

add_executable(uniqd)
target_link_libraries(uniqd PRIVATE uniqd_daemon uniqd_gpu)
target_link_options(uniqd PRIVATE ${whole_program_options})
install(TARGETS uniqd)
