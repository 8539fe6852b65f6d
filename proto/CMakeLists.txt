find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT uniqd.pb-c.c uniqd.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR} --c_out=${PROJECT_BINARY_DIR}
          proto/uniqd.proto
  DEPENDS uniqd.proto)

add_library(uniqd_proto STATIC array.c codec.c error.c frame.c job.c library.c mailbox.c message.c
                               named.c names.c packet.c recent.c rules.c stencil.c uniqd.pb-c.c)
target_include_directories(uniqd_proto PUBLIC include ${PROJECT_SOURCE_DIR})
target_include_directories(uniqd_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_compile_options(uniqd_proto PRIVATE ${small_call_options})
target_link_libraries(uniqd_proto PUBLIC PkgConfig::PROTOBUF_C PRIVATE ${CMAKE_DL_LIBS})

install(FILES uniqd.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/uniqd)
