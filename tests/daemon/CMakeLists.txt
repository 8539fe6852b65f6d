uniqd_add_test(
  daemon SOURCES ask.c ask_named.c cards.c crowds.c frames.c handles.c lifetime.c mailbox.c memory.c named.c peers.c
                 programs.c queues.c quotas.c scene.c test_daemon.c tokens.c users.c wire.c)
target_sources(test-daemon PRIVATE imports.c)
add_dependencies(test-daemon uniqd uniqd-simulated)
