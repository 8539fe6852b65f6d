uniqd_add_test(
  daemon GPU
  SOURCES batching.c children.c fixture.c frames.c gpu_memory.c handles.c imports.c lifetime.c
          mailbox.c memory.c named.c named_costs.c named_sets.c peers.c programs.c queues.c quotas.c
          root.c rpc.c rpc_named.c test_daemon.c tokens.c two_users.c users.c wire.c)
add_dependencies(test-daemon uniqd uniqd-simulated)
