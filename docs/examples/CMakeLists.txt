add_executable(uniqd-demo-client demo_client.c)
target_link_libraries(uniqd-demo-client PRIVATE uniqd_client uniqd_formats)
