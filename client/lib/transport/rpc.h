/* Blocking requests other than jobs, and trying again on a new link what was never sent. */
#pragma once

#include "client/lib/transport/channel.h"
#include "proto/model/device_memory.h"

/* Connects and makes the attempt; again if that gives UNIQD_E_AGAIN, as channel_send() does. */
uniqd_status with_connection(struct channel *channel, struct patience patience,
                             uniqd_status (*attempt)(void *context, uniqd_error *err),
                             void *context, uniqd_error *err);

/* One round trip, connecting first if need be. out may be NULL; end *out with reply_free(). */
uniqd_status ask(struct channel *channel, struct outgoing outgoing, struct patience patience,
                 Uniqd__Reply **out, uniqd_error *err);

/* The same on the present link alone: UNIQD_E_AGAIN if that ends before the request is sent. */
uniqd_status ask_here(struct channel *channel, struct outgoing outgoing, struct patience patience,
                      Uniqd__Reply **out, uniqd_error *err);

/* A hello on the present link, unless one was answered just now. */
uniqd_status ask_for_sign_of_life(struct channel *channel, struct patience patience,
                                  uniqd_error *err);

/* Memory of the daemon's that lasts no longer than the link it was got on. */
struct lease {
    uint64_t handle; /* 0 for none */
    uint64_t generation;
};

static inline bool lease_is_live(const struct channel *channel, struct lease lease) {
    return lease.handle && lease.generation == channel->generation;
}

/* As the protocol's Allocate. */
struct resident_wish {
    uint64_t bytes;
    uniqd_place on;
    uint64_t spare;
};

/* These four are on the present link, as ask_here() is. */
uniqd_status lease_resident(struct channel *channel, struct resident_wish wish,
                            struct patience patience, struct lease *out, uniqd_error *err);
uniqd_status lease_shared(struct channel *channel, int memfd, struct patience patience,
                          struct lease *out, uniqd_error *err);
uniqd_status lease_imported(struct channel *channel, const struct exported_memory *memory,
                            struct patience patience, struct lease *out, uniqd_error *err);
/* Turns a view of a named array into one of its present version, by handle. Any other view stays
 * as it is, and gets no lease. */
uniqd_status lease_named(struct channel *channel, uniqd_array *array, struct patience patience,
                         struct lease *out, uniqd_error *err);

/* Releases it, if it is live. It does not wait for a daemon that is silent. */
void lease_end(struct channel *channel, struct lease lease, struct patience patience);

struct outgoing outgoing_release(uint64_t handle);
