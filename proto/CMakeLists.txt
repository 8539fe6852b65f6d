find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT uniqd.pb-c.c uniqd.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR} --c_out=${PROJECT_BINARY_DIR}
          proto/uniqd.proto
  DEPENDS uniqd.proto)

add_library(uniqd_proto STATIC
  util/cgroup.c util/error.c util/library.c util/page_spans.c util/unicode.c
  model/array.c model/children.c model/columns.c model/job.c model/names.c model/overlap.c
  model/rules.c model/zip_layout.c
  wire/array_name.c wire/codec.c wire/frame.c wire/ring.c wire/member.c wire/message.c wire/packet.c
  wire/plain.c uniqd.pb-c.c)
target_include_directories(uniqd_proto PUBLIC include ${PROJECT_SOURCE_DIR})
target_include_directories(uniqd_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_compile_options(uniqd_proto PRIVATE ${small_call_options})
target_link_libraries(uniqd_proto PUBLIC PkgConfig::PROTOBUF_C PRIVATE ${CMAKE_DL_LIBS})

install(FILES uniqd.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/uniqd)
