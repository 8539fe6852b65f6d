pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET libmicrohttpd libsystemd)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)

# Each folder is a library, uniqd_daemon_FOLDER, that links only those below it.
function(daemon_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "ON;FILES")
  list(TRANSFORM layer_FILES PREPEND ${folder}/)
  add_library(uniqd_daemon_${folder} STATIC ${layer_FILES})
  target_link_libraries(uniqd_daemon_${folder} PUBLIC ${layer_ON})
  target_compile_options(uniqd_daemon_${folder} PRIVATE ${small_call_options})
endfunction()

daemon_layer(util ON uniqd_proto Threads::Threads
             FILES guard.c log.c memfd.c metrics.c paths.c rwlock.c throttle.c)
daemon_layer(config ON uniqd_daemon_util uniqd_net
             FILES limits.c lines.c options.c policy.c settings.c token_edit.c tokens.c)
daemon_layer(quota ON uniqd_daemon_config PkgConfig::LIBUV FILES groups.c quota.c user.c work.c)
daemon_layer(device ON uniqd_daemon_quota uniqd_kernels
             FILES allocator.c card.c device.c executor.c nvml.c probe.c sharing.c)
daemon_layer(memory ON uniqd_daemon_device FILES buffer.c cache.c host_copy.c reservation.c)
daemon_layer(store ON uniqd_daemon_util PkgConfig::XXHASH
             FILES file.c format.c notes.c put.c store.c)
daemon_layer(named ON uniqd_daemon_memory uniqd_daemon_store FILES catalog.c reader.c version.c)
daemon_layer(peer ON uniqd_daemon_named FILES connection.c handle.c)
daemon_layer(sched ON uniqd_daemon_peer
             FILES bindings.c fair_queue.c host_copies.c idle.c job.c job_table.c lifecycle.c
                   named_set.c placement.c readiness.c scheduler.c shared_scan.c shutdown.c
                   source.c)
daemon_layer(rpc ON uniqd_daemon_sched
             FILES admin.c admission.c arrays.c child_lists.c dispatch.c metrics_page.c named.c
                   put.c submit.c token_changes.c)
daemon_layer(transport ON uniqd_daemon_rpc PkgConfig::SERVICE_LIBRARIES
             FILES http_endpoint.c ipc_context.c ipc_endpoint.c listeners.c local_endpoint.c
                   local_socket.c preauth.c ring_poller.c tcp_endpoint.c)

# All but the GPU back end, so that the tests can link the same daemon to a simulated one. An
# object library, because an archive would drop nng_fixes.c, which only nng calls.
add_library(uniqd_daemon OBJECT check.c gpu_manager.c loop.c main.c reload.c systemd.c)
include(transport/nng_fixes.cmake)
target_link_libraries(uniqd_daemon PUBLIC uniqd_daemon_transport ${CMAKE_DL_LIBS})
target_compile_options(uniqd_daemon PRIVATE ${small_call_options})

add_executable(uniqd)
target_link_libraries(uniqd PRIVATE uniqd_daemon uniqd_gpu)
target_link_options(uniqd PRIVATE ${whole_program_options})
install(TARGETS uniqd)
uniqd_man_page(uniqd 8 config/manual.c uniqd_daemon_config)
