/* A job in the daemon, from its request to its reply.
 *
 * It is admitted with a reference to each array, waits for its locks on them, gets ready, runs as
 * steps, and is finished by the scheduler once no step is in flight. Nothing else frees it.
 */
#pragma once

#include "daemon/memory/reservation.h"
#include "daemon/named/catalog.h"
#include "daemon/named/reader.h"
#include "daemon/peer/connection.h"
#include "proto/model/children.h"

enum { MAX_FREE_JOBS = 64 };

/* What every job uses of the daemon. The scheduler embeds it. */
struct job_context {
    struct devices *devices;
    struct catalog *catalog;
    struct metrics *metrics;
    void (*on_change)(struct job *job); /* a wait has ended, or the job was interrupted */
    struct job *free_list[MAX_FREE_JOBS];
    unsigned free_count;
};

/* One of a job's leaves, and the memory that it lies in. */
struct binding {
    uniqd_array *array;
    enum role role;
    uint32_t index;          /* among its parent's children, or NO_PARENT */
    struct buffer *buffer;   /* its handle's, or NULL */
    struct device *location; /* the GPU that has it, or NULL */
    uint32_t child;          /* its number among all the job's children, if it is one */
    uint32_t lock;           /* the number of its buffer's among the job's locks */
    bool is_named;
    bool is_returned; /* in the reply's payload */
};

struct named_source {
    struct binding *binding;
    struct member_view view;
    struct buffer *copy; /* what the job reads, unless NULL */
};

struct parsing {
    struct work_item item;
    struct predicate predicate;
    uniqd_status status;
    uniqd_error error;
};

/* A job's reference and lock on one buffer, however many of its arrays lie in it. */
struct buffer_lock {
    struct buffer *buffer;
    struct lock_ticket ticket;
    unsigned spoil_count; /* the buffer's, when the job arrived */
    bool has_asked_for_copy;
    struct buffer *host_copy; /* what the job reads instead, unless NULL */
};

enum job_phase {
    JOB_UNREADY,
    JOB_AWAITS_PARSE,
    JOB_AWAITS_DISK,
    JOB_AWAITS_CONTEXT,
    JOB_AWAITS_MEMORY,
    JOB_AWAITS_COPY,
    JOB_READY,
    JOB_STARTS_OVER, /* once no step is out */
};

struct job {
    struct job_context *context;
    struct user *user;
    struct job_parts parts;
    unsigned roles; /* those that it has an array in */
    struct device *device;
    uint64_t load_us; /* its part of the device's */
    struct charge scratch;

    struct request *request;
    struct request *cancellers; /* cancel requests, answered after the job */
    LIST_ENTRY(job) of_connection;

    /* See bindings.h. */
    struct binding *bindings;
    struct buffer_lock *locks;
    struct named_source *sources;
    struct backend **child_gpus; /* for the task; NULL with no children */
    unsigned binding_count, lock_count, source_count;
    char *returned; /* the outputs that go back in the reply, or NULL */

    unsigned locks_awaited;
    struct buffer *set;  /* the one among its buffers that is a set, or NULL */
    uniqd_status status; /* anything but UNIQD_OK stops the job */

    /* See readiness.h. */
    enum job_phase phase;
    uint64_t scratch_needed;
    bool has_run_alone, leaves_gpu;
    uint64_t next_hole_check_us;
    unsigned sources_read, sources_bound, host_copies_bound; /* where it goes on after a wait */
    bool has_asked_for_copies, has_asked_for_table;
    struct buffer *table; /* the cached one of its named set, or NULL */

    /* The scheduler's. */
    uint64_t id, arrived_us, deadline_us;
    TAILQ_ENTRY(job) in_table;
    RB_ENTRY(job) by_id, by_deadline;
    bool counts_as_running, has_ended;
    bool was_spared;         /* an interruption, since it had begun to write in place */
    struct job_queue *queue; /* the one of its user's share that it is in, or NULL */
    TAILQ_ENTRY(job) in_queue;

    /* job_new() does not clear the rest, which is large; each part is set when first needed. */
    uniqd_job spec;   /* with every array resolved to data */
    struct task task; /* closed until the job is prepared */
    struct {          /* the lists of a job with no children */
        struct binding bindings[ROLE_COUNT];
        struct buffer_lock locks[ROLE_COUNT];
        struct named_source sources[ROLE_COUNT];
    } own;
    uniqd_error error;
    struct parsing parsing;
    struct disk_read reading;
    struct context_waiter context_waiter;
    struct memory_waiter waiter;
    struct copy_waiter copy_waiter;
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the variable that it is given
#define FOR_EACH_IN(item, items, count)                                                            \
    for (__typeof__(*(items)) *item = (items); item != (items) + (count); item++)
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_EACH_BINDING(binding, job) FOR_EACH_IN (binding, (job)->bindings, (job)->binding_count)
#define FOR_EACH_LOCK(lock, job) FOR_EACH_IN (lock, (job)->locks, (job)->lock_count)
#define FOR_EACH_SOURCE(source, job) FOR_EACH_IN (source, (job)->sources, (job)->source_count)

/* What an interruption does to a job that has begun to write in place, whose array would be left
 * neither as it was nor as it should be. */
enum stop_mode { SPARE_IN_PLACE, ABORT_IN_PLACE };

/* How long such a job is spared when the daemon or its GPU must stop. */
enum { IN_PLACE_GRACE_MS = 10000 };

static inline uniqd_job_state job_state(const struct job *job) {
    if (job->status != UNIQD_OK) return UNIQD_JOB_STOPPING;
    if (job->phase != JOB_READY) return UNIQD_JOB_WAITING;
    return job->task.has_begun ? UNIQD_JOB_RUNNING : UNIQD_JOB_QUEUED;
}

/* Where it must run, beside its set; or NULL if it has the choice. */
static inline struct device *job_required_device(const struct job *job) {
    if (!job->set || job->spec.operation == UNIQD_OP_COPY) return NULL;
    return job->set->location;
}

/* For a copy or table that is loading. Gives UNIQD_E_AGAIN. */
static inline uniqd_status job_await_load(struct job *job, struct copy *copy) {
    LIST_INSERT_HEAD(&copy->waiters, &job->copy_waiter, link);
    job->phase = JOB_AWAITS_COPY;
    return UNIQD_E_AGAIN;
}

/* NULL if memory is out. */
struct job *job_new(struct job_context *context, struct request *request);
/* For one whose task is closed, and that holds no array. */
void job_free(struct job *job);

/* Has its GPU, if it has one, pin its shared arrays, ahead of any lock that is queued later. */
void job_pin_arrays(struct job *job);

/* The first failure is the one that is reported. */
void job_fail(struct job *job, uniqd_status status, const uniqd_error *error);

/* Stops the job with this failure, unless it already has its answer. */
void job_interrupt(struct job *job, enum stop_mode mode, uniqd_status status,
                   const uniqd_error *error);
/* Stops the job after the steps in flight. */
void job_cancel(struct job *job, enum stop_mode mode, const char *why);
/* The same, and answers the request after the job. */
void job_cancel_for(struct job *job, struct request *canceller, enum stop_mode mode,
                    const char *why);

/* Whether anything but the job could still read an array that it writes. */
bool job_has_reachable_output(const struct job *job);
