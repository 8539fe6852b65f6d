/* The calls a program makes to hand array jobs to the uniqd daemon, or to run them itself.
 *
 * Every call that returns a status also fills *err when it fails; err may be NULL. A client may be
 * used from many threads at once, and in a child after fork().
 */
#ifndef UNIQD_H
#define UNIQD_H

#include <uniqd/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Connecting */

typedef struct uniqd_client uniqd_client;

typedef struct {
    size_t size;         /* sizeof as the caller compiled it; later fields read as zero */
    const char *address; /* unix://, ipc://, tcp:// or "embedded"; NULL: $UNIQD_ADDRESS or search */
    const char *token;   /* for tcp://; NULL: $UNIQD_TOKEN */
    uniqd_place on;      /* for jobs that leave it open; UNIQD_ON_AUTO: $UNIQD_ON */
    uint64_t timeout_us; /* for jobs that leave it open; 0: no deadline */
} uniqd_options;

/* options may be NULL. On success the caller owns *out and ends it with uniqd_close(). */
uniqd_status uniqd_connect(const uniqd_options *options, uniqd_client **out, uniqd_error *err);

/* Cancels and awaits submitted jobs, and frees the client's arrays. Accepts NULL. */
void uniqd_close(uniqd_client *client);

/* The address in use, or "embedded". Valid until uniqd_close(). */
const char *uniqd_address(const uniqd_client *client);

/* Arrays */

/* A view of the caller's own memory. */
uniqd_array uniqd_view(uniqd_type type, const void *data, uint64_t length);

/* length elements of array from index start, cut short where the array ends. */
uniqd_array uniqd_subarray(uniqd_array array, uint64_t start, uint64_t length);

/* Zeroed memory at out->data that a local daemon reads and writes with no copy. Any view that lies
 * inside it is shared too. */
uniqd_status uniqd_alloc_shared(uniqd_client *client, uniqd_type type, uint64_t length,
                                uniqd_array *out, uniqd_error *err);

/* Zeroed memory that the daemon keeps, by default on a GPU, until it is freed or this client's
 * connection ends. The same user's other processes may use out->handle meanwhile. */
uniqd_status uniqd_alloc_resident(uniqd_client *client, uniqd_type type, uint64_t length,
                                  uniqd_place on, uniqd_array *out, uniqd_error *err);

/* A new resident array that holds a copy of array. */
uniqd_status uniqd_upload(uniqd_client *client, uniqd_array array, uniqd_place on, uniqd_array *out,
                          uniqd_error *err);

/* Frees a shared or resident array. Jobs that are using it finish first. */
uniqd_status uniqd_free(uniqd_client *client, uniqd_array array, uniqd_error *err);

/* Values and predicates */

uniqd_scalar uniqd_int(int64_t value);
uniqd_scalar uniqd_uint(uint64_t value);
uniqd_scalar uniqd_real(double value);

/* Holds for an element x when `x comparison value` does. */
uniqd_predicate uniqd_compare(uniqd_comparison comparison, uniqd_scalar value);

/* Jobs */

/* UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = array) */
#define UNIQD_JOB(...) ((uniqd_job){.size = sizeof(uniqd_job), __VA_ARGS__})

/* Runs a job to its end. *result is written on UNIQD_OK and on UNIQD_E_OUTPUT_FULL. */
uniqd_status uniqd_run(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                       uniqd_error *err);

typedef struct {
    uint64_t ticket;
    uniqd_status status; /* what uniqd_run() would have returned */
    uniqd_result result;
    uniqd_error error;
} uniqd_completion;

/* Starts a job. *job is copied; the memory its arrays view is lent until it is collected. */
uniqd_status uniqd_submit(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                          uniqd_error *err);

/* Takes one finished job, waiting up to timeout_ms (-1: without limit) for it. UNIQD_E_AGAIN means
 * that none finished in time, or that none is outstanding. */
uniqd_status uniqd_collect(uniqd_client *client, int timeout_ms, uniqd_completion *out,
                           uniqd_error *err);

/* Returns once the job has let go of its arrays. It is still to be collected, as cancelled or, if
 * it ended first or had begun to write in place, with its answer. */
uniqd_status uniqd_cancel(uniqd_client *client, uint64_t ticket, uniqd_error *err);

/* A descriptor for poll() that is readable whenever uniqd_collect() may have a job. It stays the
 * same across reconnections; do not read or close it. */
int uniqd_fd(uniqd_client *client);

/* Thrust's names, each one uniqd_run(). The comment names the answer's field of *result. */

/* count */
uniqd_status uniqd_count(uniqd_client *client, uniqd_array input, uniqd_scalar value,
                         uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_count_if(uniqd_client *client, uniqd_array input, uniqd_predicate predicate,
                            uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_count(uniqd_client *client, uniqd_array input, uniqd_result *result,
                                uniqd_error *err);

/* count, the new length; the elements past it are unspecified in place and untouched in a copy */
uniqd_status uniqd_unique(uniqd_client *client, uniqd_array array, uniqd_result *result,
                          uniqd_error *err);
uniqd_status uniqd_unique_copy(uniqd_client *client, uniqd_array input, uniqd_array output,
                               uniqd_result *result, uniqd_error *err);

/* found and index */
uniqd_status uniqd_find(uniqd_client *client, uniqd_array input, uniqd_scalar value,
                        uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_find_if(uniqd_client *client, uniqd_array input, uniqd_predicate predicate,
                           uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_adjacent_find(uniqd_client *client, uniqd_array input, uniqd_result *result,
                                 uniqd_error *err);
uniqd_status uniqd_mismatch(uniqd_client *client, uniqd_array a, uniqd_array b,
                            uniqd_result *result, uniqd_error *err);

/* equal */
uniqd_status uniqd_equal(uniqd_client *client, uniqd_array a, uniqd_array b, uniqd_result *result,
                         uniqd_error *err);

/* Copies all of from to the start of to, between arrays of any kind. */
uniqd_status uniqd_copy(uniqd_client *client, uniqd_array from, uniqd_array to, uniqd_error *err);

/* The daemon itself */

enum { UNIQD_MAX_DEVICES = 17 };

typedef struct {
    uniqd_place place; /* UNIQD_ON_GPU, UNIQD_ON_CPU, or UNIQD_ON_CALLER when embedded */
    uint32_t gpu;      /* nvidia-smi's number */
    char name[96];
    uint32_t lanes; /* slices it can have in flight: CUDA streams, or CPU workers */
    uint64_t memory_used, memory_limit;
    uint64_t jobs_done;
} uniqd_device_report;

typedef struct {
    char version[32];
    uint32_t pid;
    uint64_t uptime_s;
    uint64_t connections, arrays, jobs_active; /* of all users together */
    char no_gpu_reason[256];                   /* empty when there is a GPU */
    uint32_t device_count;
    uniqd_device_report devices[UNIQD_MAX_DEVICES];
} uniqd_report;

/* One round trip to the daemon. An embedded client has none: UNIQD_E_UNAVAILABLE. */
uniqd_status uniqd_ping(uniqd_client *client, uniqd_error *err);
uniqd_status uniqd_get_report(uniqd_client *client, uniqd_report *out, uniqd_error *err);

/* Names, in static storage */

const char *uniqd_version(void);
const char *uniqd_status_name(uniqd_status status);
const char *uniqd_place_name(uniqd_place place);
const char *uniqd_type_name(uniqd_type type);
size_t uniqd_type_size(uniqd_type type); /* 0 for what is no type */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
