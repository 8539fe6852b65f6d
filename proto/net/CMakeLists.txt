find_package(OpenSSL 3.0 REQUIRED)
add_library(uniqd_net STATIC conduit.c hosts.c secret.c sp.c tls.c)
target_link_libraries(uniqd_net PUBLIC uniqd_proto ${NNG_LIBRARY} Threads::Threads
                                PRIVATE OpenSSL::SSL)
