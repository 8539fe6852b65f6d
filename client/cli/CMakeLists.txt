pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)

# Reading files into arrays, which the example programs need too.
add_library(uniqd_formats STATIC array.c descr.c input.c layout.c literal.c memory.c npy.c text.c)
target_link_libraries(uniqd_formats PUBLIC uniqd_client uniqd_proto)

add_executable(
  uniqctl
  answer.c commands.c constant.c element.c help.c inspect.c jobs.c listing.c main.c npz.c options.c
  output.c print.c request.c rows.c run.c sentences.c top.c)
target_link_libraries(uniqctl PRIVATE uniqd_formats PkgConfig::LIBZIP m)
install(TARGETS uniqctl)
