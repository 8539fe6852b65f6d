add_library(uniqd_client SHARED
  algorithms.c array_locks.c arrays.c ask.c beacon.c call.c cargo.c channel.c client.c connect.c
  credentials.c depot.c dial.c embedded.c inquiry.c link.c link_local.c link_nng.c listen.c named.c
  oversight.c placement.c put.c range_lock.c region.c report.c route.c search.c shared_array.c stream.c
  submissions.c unawaited.c views.c)
target_sources(uniqd_client PRIVATE cuda_driver.c device_arrays.c loan.c)
target_include_directories(uniqd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/proto/include>)
target_link_libraries(uniqd_client PRIVATE uniqd_kernels uniqd_net Threads::Threads)
target_compile_options(uniqd_client PRIVATE ${small_call_options})
# nodelete: the CPU back end's threads outlive every client, so dlclose() must leave their code.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(uniqd_client PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(uniqd_client PROPERTIES
  OUTPUT_NAME uniqd EXPORT_NAME uniqd VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})

install(TARGETS uniqd_client EXPORT uniqd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/uniqd.h TYPE INCLUDE)
install(DIRECTORY include/uniqd ${PROJECT_SOURCE_DIR}/proto/include/uniqd TYPE INCLUDE)
