# Reading files into arrays, which the example programs need too.
add_library(uniqd_formats STATIC array.c input.c memory.c npy.c text.c)
target_link_libraries(uniqd_formats PUBLIC uniqd_client uniqd_proto)

add_executable(
  uniqctl
  answer.c commands.c constant.c element.c help.c inspect.c jobs.c main.c options.c output.c print.c
  request.c sentences.c where.c)
target_link_libraries(uniqctl PRIVATE uniqd_formats m)
install(TARGETS uniqctl)
