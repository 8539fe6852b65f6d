/* Everything that a request can use. One libuv loop owns it all. */
#pragma once

#include "daemon/sched/idle.h"
#include "daemon/sched/scheduler.h"

STAILQ_HEAD(token_changes, token_change);

struct services {
    uv_loop_t loop;
    uint64_t started_us;
    struct options *options; /* but the limits in force are those of users.accounting */
    struct tokens tokens;
    struct token_changes token_changes; /* for the next reload */
    void (*start_reload)(struct services *services);
    char local_socket[PATH_MAX + 32];
    void (*on_status_change)(struct services *services); /* of the GPUs or the addresses in use */

    struct tick tick;
    struct metrics metrics;
    struct users users;
    struct devices devices;
    struct catalog catalog;
    struct connections connections;
    struct scheduler scheduler;
    struct idle idle;
    LIST_HEAD(, import) imports;
};

static inline struct services *services_of(const struct connection *connection) {
    return CONTAINER_OF(connection->connections, struct services, connections);
}

static inline bool services_are_stopping(const struct services *services) {
    return services->scheduler.shutdown.has_begun;
}
