# All but the GPU back end, so that the tests can link the same daemon to a simulated one. An
# object library, because an archive would drop nng_handshake.c and nng_transfer.c, which only nng
# calls.
add_library(
  uniqd_daemon OBJECT
  buffer.c claim.c connection.c device.c fair_queue.c handle.c job.c lane.c local_endpoint.c log.c
  main.c nng_endpoint.c nng_handshake.c nng_transfer.c options.c paths.c placement.c request.c
  scheduler.c server.c tokens.c trimmer.c user.c)
target_link_libraries(uniqd_daemon PUBLIC uniqd_kernels PkgConfig::LIBUV ${NNG_LIBRARY}
                                          Threads::Threads ${CMAKE_DL_LIBS})

add_executable(uniqd)
target_link_libraries(uniqd PRIVATE uniqd_daemon uniqd_gpu)
install(TARGETS uniqd)
