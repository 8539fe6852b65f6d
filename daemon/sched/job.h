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

struct named_source {
    struct member_view view;
    struct buffer *copy; /* what the job reads, unless NULL */
    bool has_asked_for_copy;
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
};

enum job_phase {
    JOB_UNREADY,
    JOB_AWAITS_PARSE,
    JOB_AWAITS_DISK,
    JOB_AWAITS_MEMORY,
    JOB_AWAITS_COPY,
    JOB_READY,
    JOB_STARTS_OVER, /* once no step is out */
};

struct job {
    struct job_context *context;
    struct user *user;
    struct job_parts parts;
    /* Those that it has an array in, a named one, and one that goes back as the reply's payload. */
    unsigned roles, named_roles, returned_roles;
    struct device *device;
    uint64_t load_us; /* its part of the device's */
    struct charge scratch;

    struct request *request;
    struct request *cancellers; /* cancel requests, answered after the job */
    LIST_ENTRY(job) of_connection;

    unsigned lock_count, locks_awaited;
    struct device *locations[ROLE_COUNT]; /* the GPUs of its resident arrays */
    struct buffer *set;                   /* the one among them that is a set, or NULL */
    uniqd_status status;                  /* anything but UNIQD_OK stops the job */

    /* See readiness.h. */
    enum job_phase phase;
    uint64_t scratch_needed;
    bool has_run_alone, leaves_gpu;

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
    struct buffer_lock locks[ROLE_COUNT];
    struct named_source sources[ROLE_COUNT];
    char *returned[ROLE_COUNT];
    uniqd_error error;
    struct parsing parsing;
    struct disk_read reading;
    struct memory_waiter waiter;
    struct copy_waiter copy_waiter;
};

#define FOR_EACH_SOURCE(role, job) FOR_EACH_ROLE_IN (role, (job)->named_roles)
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the variable that it is given
#define FOR_EACH_LOCK(lock, job)                                                                   \
    for (__typeof__(&(job)->locks[0]) lock = (job)->locks;                                         \
         lock < (job)->locks + (job)->lock_count; lock++)
// NOLINTEND(bugprone-macro-parentheses)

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

/* NULL if memory is out. */
struct job *job_new(struct job_context *context, struct request *request);
/* For one whose task is closed, and that holds no array. */
void job_free(struct job *job);

/* where names the memory that the array's offset counts into. */
uniqd_status job_check_range(const uniqd_array *array, enum role role, uint64_t available,
                             const char *where, uniqd_error *err);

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
