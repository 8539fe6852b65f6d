find_package(OpenSSL 3.0 REQUIRED)
add_library(uniqd_net STATIC hosts.c openssl.c secret.c sp.c sp_stream.c tls.c)
target_link_libraries(uniqd_net PUBLIC uniqd_proto ${NNG_LIBRARY} Threads::Threads)
target_include_directories(uniqd_net SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
