add_library(uniqd_client SHARED
  lib/transport/channel.c lib/transport/connect.c lib/transport/event_fd.c lib/transport/link.c
  lib/transport/link_local.c lib/transport/link_nng.c lib/transport/rpc.c lib/transport/search.c
  lib/transport/wait.c
  lib/memory/cuda_driver.c lib/memory/embedded.c lib/memory/ipc_export.c lib/memory/plugin.c
  lib/memory/range_lock.c lib/memory/region.c lib/memory/shared_array.c lib/memory/view.c
  lib/memory/zip.c
  lib/job/call.c lib/job/chunked.c lib/job/client.c lib/job/device_arrays.c lib/job/dispatch.c
  lib/job/in_stream.c lib/job/offload.c lib/job/placement.c lib/job/transfer.c
  lib/api/admin.c lib/api/algorithms.c lib/api/arrays.c lib/api/columns.c lib/api/common.c
  lib/api/jobs.c lib/api/lifecycle.c lib/api/named.c lib/api/put.c lib/api/results.c
  lib/api/sets.c lib/api/spool.c lib/api/submissions.c lib/api/threads.c
  lib/api/zip_copy.c lib/api/zip_parts.c)
target_include_directories(uniqd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/proto/include>)
target_link_libraries(uniqd_client PRIVATE uniqd_kernels uniqd_net Threads::Threads)
target_compile_options(uniqd_client PRIVATE ${small_call_options})
# nodelete: the CPU back end's threads outlive every client, so dlclose() must leave their code.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(uniqd_client PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
# The file's name starts with the soname, so that installing it never replaces another ABI's file.
set_target_properties(uniqd_client PROPERTIES
  OUTPUT_NAME uniqd EXPORT_NAME uniqd SOVERSION 1 VERSION 1.${PROJECT_VERSION} LINK_DEPENDS ${exports})

install(TARGETS uniqd_client EXPORT uniqd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/uniqd.h include/uniqd.hpp TYPE INCLUDE)
install(DIRECTORY include/uniqd ${PROJECT_SOURCE_DIR}/proto/include/uniqd TYPE INCLUDE)
