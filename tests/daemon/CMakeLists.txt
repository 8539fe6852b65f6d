uniqd_add_test(daemon SOURCES ask.c frames.c handles.c lifetime.c memory.c peers.c programs.c
                              queues.c scene.c
                              test_daemon.c tokens.c wire.c)
add_dependencies(test-daemon uniqd uniqd-simulated)
