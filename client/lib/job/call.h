/* A call: one job from start to finish, wherever it runs and however its arrays get there. */
#pragma once

#include <uniqd.h>

#include "client/lib/job/staging.h"

enum way {
    WAY_NONE,  /* absent, or in the daemon's reach already: resident or shared */
    WAY_FRAME, /* in the payload of the request or, if it is written, of the reply */
    WAY_DEPOT,
};

/* How one array reaches the daemon. */
struct route {
    enum way way;
    bool is_borrowed; /* from an earlier role with the same cargo */
    uint64_t offset;  /* in the depot */
    void *packed;     /* the payload of a strided array, until it is sent */
};

struct call {
    struct request request; /* has the outcome, even of a job that was never sent */
    uniqd_client *client;
    uniqd_job job;                    /* in the caller's addresses, or the daemon's handles */
    unsigned roles;                   /* those that it has an array in */
    struct region *homes[ROLE_COUNT]; /* the regions that its arrays lie in */
    unsigned shared_roles;            /* those that lie in shared arrays */
    unsigned locked_roles;            /* these two are for array_locks.h */
    uint8_t uses[ROLE_COUNT];
    struct route routes[ROLE_COUNT];
    struct depot depot;
    struct device_array *devices;    /* one for each role; NULL if none is on a device */
    uniqd_record opaque[ROLE_COUNT]; /* its layouts, after call_detach() */
    uint64_t generation;             /* of the link that the routes are for */
    uniqd_result result;
    bool is_chunk;    /* of another call, which has chosen its place and holds the locks */
    bool is_awaited;  /* by the thread that starts it */
    bool is_optional; /* auto sent it to the daemon, and the caller could run it too */
    bool was_sent;
    bool has_loans; /* of device memory to the daemon, or had until it finished */
    bool is_finished;
    void (*on_answer)(struct call *call); /* may be set after the start; as request.on_end */
};

/* Most jobs use one or two of the roles, and a small call should pay for no more. */
#define FOR_EACH_USED_ROLE(name, call) FOR_EACH_ROLE_IN (name, (call)->roles)

/* Checks a job as a program gave it, and fills in the client's defaults. It needs no lock. */
uniqd_status job_prepare(uniqd_client *client, const uniqd_job *job, uniqd_job *out,
                         uniqd_error *err);

/* Starts the job's clock. */
static inline struct patience job_patience(const uniqd_job *job) {
    return (struct patience){deadline_after(job->timeout_us), .expires = true,
                             .stoppable = job->should_stop ? job : NULL};
}

/* Starts a job that is known to be valid. On success it is either in flight or has ended, and must
 * be finished; on failure it has changed nothing. */
uniqd_status call_start(struct call *call, uniqd_client *client, const uniqd_job *job,
                        struct patience patience, uniqd_error *err);

/* The same for a chunk of a streamed copy or of a put. It runs in the daemon, unless its place is
 * the caller. */
uniqd_status call_start_chunk(struct call *call, uniqd_client *client, const uniqd_job *job,
                              struct patience patience, uniqd_error *err);

/* A call that runs nothing, but keeps writers from a shared array while chunks read it. Even if it
 * fails, it ends with call_let_go(). */
uniqd_status call_hold_input(struct call *call, uniqd_client *client, uniqd_array input,
                             struct patience patience, uniqd_error *err);
void call_let_go(struct call *call);

/* Stops a started call from pointing to the caller's text, parameters and layouts. A job is never
 * sent again, so all that it still needs of them is the size of each record. */
void call_detach(struct call *call);

/* Asks the daemon to cancel the call, if it is in flight. The job's own end is what counts. */
void call_cancel(const struct call *call, struct patience patience);

/* Awaits the answer, brings the outputs home and lets go of all it holds; once more does nothing.
 * Gives the job's status. */
uniqd_status call_finish(struct call *call, uniqd_error *err);

/* Whether the array in that role is the caller's memory, and out of the daemon's reach. */
bool call_has_plain_array(const struct call *call, enum role role);

/* route.c */

/* Makes every array reachable on the present link, and gives the job as the daemon is to see it. */
uniqd_status routes_open(struct call *call, uniqd_job *wire, struct outgoing *outgoing,
                         uniqd_error *err);
/* Frees what only the request needed, whether or not it was sent. */
void routes_drop_payload(struct call *call);
/* Stores the outputs that came in the reply. */
uniqd_status routes_take_payload(const struct call *call, const struct frame *reply,
                                 uniqd_error *err);
/* Fetches the other outputs. */
uniqd_status routes_bring_home(const struct call *call, uniqd_error *err);
void routes_close(struct call *call);
/* The size of the copies that the call holds until it is finished. */
uint64_t routes_staged_bytes(const struct call *call);

/* stream.c */

#define SCRATCH_CHUNK_BYTES (8 * MIB)
enum { SCRATCH_CHUNKS_IN_FLIGHT = 3 }; /* one being packed, one being copied, and one between */

/* How much of the caller's memory travels at a time. */
uint64_t stream_chunk_bytes(const struct channel *channel);

/* Whether the call is a copy that is too large to hand over whole. */
bool stream_is_needed(const struct call *call);

/* Runs a copy job as a pipeline of small ones. Of a named array they all read one version, and
 * UNIQD_E_AGAIN means that the link ended before the first. */
uniqd_status stream_copy(uniqd_client *client, const uniqd_job *copy, struct patience patience,
                         uniqd_result *out, uniqd_error *err);
/* The same, a round trip sooner, for arrays that have no name and are known to be in range. */
uniqd_status stream_in_range(uniqd_client *client, const uniqd_job *copy, struct patience patience,
                             uniqd_error *err);
