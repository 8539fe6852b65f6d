/* The calls a program makes to hand array jobs to the uniqd daemon, or to run them itself.
 *
 * Every call that returns a status also fills *err when it fails; err may be NULL. A client may be
 * used from many threads at once, and in a child after fork().
 */
#ifndef UNIQD_H
#define UNIQD_H

#include <string.h>
#include <uniqd/fields.h>
#include <uniqd/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Connecting */

typedef struct uniqd_client uniqd_client;

typedef struct {
    size_t size;         /* sizeof as the caller compiled it; later fields read as zero */
    const char *address; /* a URL or "embedded"; NULL: $UNIQD_ADDRESS, or a search */
    const char *token;   /* for TCP; NULL: $UNIQD_TOKEN, or what $UNIQD_TOKEN_FILE holds */
    uniqd_place on;      /* for jobs that leave it open; UNIQD_ON_AUTO: $UNIQD_ON */
    uint64_t timeout_us; /* for jobs that leave it open; 0: no deadline */
    const char *ca_file; /* whom tls+tcp:// trusts; NULL: $UNIQD_CA_FILE, or as the system does */
} uniqd_options;

/* options may be NULL. On success the caller owns *out and ends it with uniqd_close(). A daemon
 * whose address is given must answer. A search neither waits for one nor fails for want of one. */
uniqd_status uniqd_connect(const uniqd_options *options, uniqd_client **out, uniqd_error *err);

/* Cancels and awaits submitted jobs, and frees the client's arrays. Accepts NULL. */
void uniqd_close(uniqd_client *client);

/* The address in use, or "embedded". A search may change it until a daemon has answered. Each text
 * is valid until uniqd_close(). */
const char *uniqd_address(const uniqd_client *client);

/* The address of the system's daemon, if the search took the user's own in its place; else NULL.
 * The named arrays there are not visible to this client, so a listing should say so. */
const char *uniqd_hidden_address(const uniqd_client *client);

/* Arrays */

/* A view of the caller's own memory. */
uniqd_array uniqd_view(uniqd_type type, const void *data, uint64_t length);
/* The same, with the type that data points to. */
#define UNIQD_VIEW(data, length) uniqd_view(UNIQD_TYPE_OF(*(data)), data, length)

/* A view of structs. It points to *record, as do all arrays made from it. */
uniqd_array uniqd_view_records(const uniqd_record *record, const void *data, uint64_t length);

/* length elements, stride bytes apart, from array's first. A stride of 0 repeats that one. */
uniqd_array uniqd_strided(uniqd_array array, uint64_t length, int64_t stride);

/* The same view, whose data is a CUDA pointer: an input or an output of any job. The job comes
 * after the work in stream, a cudaStream_t of the memory's context (NULL is the legacy default
 * stream). In the stream place it runs in that of its first device array. */
uniqd_array uniqd_on_device(uniqd_array view, void *stream);
/* As a stream: the memory is ready, so wait for nothing. */
#define UNIQD_NO_STREAM ((void *)-1) // NOLINT(performance-no-int-to-ptr)

/* Zips: records whose fields lie in separate arrays. One is an input or an output of any job. */

/* Arrays of any kinds; those that it lacks have no type. */
typedef struct {
    const char *name;   /* for expressions; may be NULL, and then an only column is x itself */
    uniqd_array values; /* for text, its bytes as u8; for bool, also UNIQD_BITS */
    uniqd_array
        offsets; /* makes it text: element i is the bytes from offsets[i] to offsets[i + 1] */
    uniqd_array missing; /* a mask of bool, true if missing; or UNIQD_BITS, 1 if present */
} uniqd_column;

/* The zip of count columns with length elements each. It keeps its own copy of their names and
 * descriptions, though not of their data, until uniqd_zip_free(). */
uniqd_status uniqd_zip_columns(const uniqd_column *columns, uint32_t count, uint64_t length,
                               uniqd_array *out, uniqd_error *err);
/* Only for such a zip, or a part of one. Accepts an array of no type. */
void uniqd_zip_free(uniqd_array zip);

/* A zip of numbers in a struct's own layout, with an array for each field. It points to both. */
uniqd_array uniqd_zip(const uniqd_record *record, const uniqd_array *fields);

/* The columns of a zip, which point into it. Any other array is one column. Past the last, values
 * has no type. Bits are empty in a part of a zip that does not start at a multiple of 8. */
uint32_t uniqd_column_count(uniqd_array array);
uniqd_column uniqd_column_at(uniqd_array array, uint32_t index);

/* Many arrays of any types, lengths and kinds, as the input of one count, find, equal, mismatch or
 * diff, and as its other array. The job's result has their totals. It points to the arrays. */
uniqd_array uniqd_each(const uniqd_array *arrays, uint64_t count);
/* For such a job's results. */
uniqd_array uniqd_view_results(uniqd_result *results, uint64_t count);

/* Why a job on device arrays has had to leave the stream place under UNIQD_ON_AUTO, and so was
 * slow, with the remedy; NULL until one has. The text is the first such job's, and lasts. */
const char *uniqd_stream_fallback_reason(void);

/* While its GPU has memory to spare, the daemon keeps up to 64 MiB of small allocations open for a
 * moment after their last job. This closes the one that data lies in, or with NULL all. */
uniqd_status uniqd_forget_device_memory(uniqd_client *client, const void *data, uniqd_error *err);

/* In bytes, for records too; 0 for an array of no type. */
size_t uniqd_element_size(uniqd_array array);

/* length elements of array from index start, cut short where the array ends. The elements of
 * a uniqd_each() are its arrays. */
uniqd_array uniqd_subarray(uniqd_array array, uint64_t start, uint64_t length);

/* Zeroed memory at out->data that a local daemon reads and writes with no copy. Any view that lies
 * inside it is shared too. */
uniqd_status uniqd_alloc_shared(uniqd_client *client, uniqd_type type, uint64_t length,
                                uniqd_array *out, uniqd_error *err);

/* Zeroed memory that the daemon keeps, by default on a GPU, until it is freed or this client's
 * connection ends. The same user's other processes may use out->handle meanwhile. */
uniqd_status uniqd_alloc_resident(uniqd_client *client, uniqd_type type, uint64_t length,
                                  uniqd_place on, uniqd_array *out, uniqd_error *err);

/* The same two, with the type, record layout and length of another array, which needs no data.
 * Like a zip is a zip, with bool in place of bits, which uniqd_free() ends whole. */
uniqd_status uniqd_alloc_shared_like(uniqd_client *client, uniqd_array like, uniqd_array *out,
                                     uniqd_error *err);
uniqd_status uniqd_alloc_resident_like(uniqd_client *client, uniqd_array like, uniqd_place on,
                                       uniqd_array *out, uniqd_error *err);

/* A new resident array, or zip of them, that holds a packed copy of array. */
uniqd_status uniqd_upload(uniqd_client *client, uniqd_array array, uniqd_place on, uniqd_array *out,
                          uniqd_error *err);

/* Frees a shared or resident array, or a set. Jobs that are using it finish first. */
uniqd_status uniqd_free(uniqd_client *client, uniqd_array array, uniqd_error *err);

/* Values and predicates */

uniqd_scalar uniqd_int(int64_t value);
uniqd_scalar uniqd_uint(uint64_t value);
uniqd_scalar uniqd_real(double value);

/* Holds for an element x when `x comparison value` does. */
uniqd_predicate uniqd_compare(uniqd_comparison comparison, uniqd_scalar value);

/* An expression in x, or in a and b. The predicate points to the text and the parameters. */
uniqd_predicate uniqd_where(const char *text);
uniqd_predicate uniqd_where_with(const char *text, const uniqd_scalar *parameters, uint32_t count);

#ifndef __cplusplus
/* UNIQD_WHERE("$0 < x < $1", uniqd_int(low), uniqd_real(high)) lasts until its block ends. */
#define UNIQD_WHERE(text, ...)                                                                     \
    uniqd_where_with(text, (const uniqd_scalar[]){__VA_ARGS__},                                    \
                     sizeof((const uniqd_scalar[]){__VA_ARGS__}) / sizeof(uniqd_scalar))
#endif

/* Jobs */

/* A job with every other field at its default: for C++, which lacks what UNIQD_JOB() is made of.
 * It is inline so that the size is the program's own, whichever library it runs with. */
static inline uniqd_job uniqd_make_job(uniqd_operation operation, uniqd_array input) {
    uniqd_job job;
    memset(&job, 0, sizeof job);
    job.size = sizeof job;
    job.operation = operation;
    job.input = input;
    return job;
}

/* UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = array) */
#define UNIQD_JOB(...) ((uniqd_job){.size = sizeof(uniqd_job), __VA_ARGS__})

/* Runs a job to its end. *result is written on UNIQD_OK and on UNIQD_E_OUTPUT_FULL. */
uniqd_status uniqd_run(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                       uniqd_error *err);

/* UNIQD_DEVICE_RESULT(.count = pointer) */
#define UNIQD_DEVICE_RESULT(...)                                                                   \
    ((uniqd_device_result){.size = sizeof(uniqd_device_result), __VA_ARGS__})

/* Adds a job to its CUDA stream, and never waits for the GPU, so a graph can capture it. All its
 * arrays are on one GPU, none is written in place, and a pair has one length. It has no deadline.
 * result may be NULL; the arrays' streams see it and the outputs complete. */
uniqd_status uniqd_enqueue(uniqd_client *client, const uniqd_job *job,
                           const uniqd_device_result *result, uniqd_error *err);

typedef struct {
    uint64_t ticket;
    uniqd_status status; /* what uniqd_run() would have returned */
    uniqd_result result;
    uniqd_error error;
    uint64_t reserved[4];
} uniqd_completion;

/* Starts a job. Its arrays are the library's until it is collected. *job, its text, its
 * parameters, record layouts, names and lists of children are needed only during this call. */
uniqd_status uniqd_submit(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                          uniqd_error *err);

/* Takes one finished job, waiting up to timeout_ms (-1: without limit) for it. UNIQD_E_AGAIN means
 * that none finished in time, or that none is outstanding. */
uniqd_status uniqd_collect(uniqd_client *client, int timeout_ms, uniqd_completion *out,
                           uniqd_error *err);

/* Returns once the job has released its arrays. It is still to be collected, as cancelled or, if
 * it ended first or had begun to write in place, with its answer. */
uniqd_status uniqd_cancel(uniqd_client *client, uint64_t ticket, uniqd_error *err);

/* A descriptor for poll() that is readable whenever uniqd_collect() may have a job. It stays the
 * same across reconnections; do not read or close it. */
int uniqd_fd(uniqd_client *client);

/* A first guess at the length to give the outputs that hold what a job keeps, which the job need
 * not have yet. element_bytes is the sum of their element sizes. After UNIQD_E_OUTPUT_FULL, run the
 * job again with the result's count. 0 if the job's size is one that uniqd_run() refuses. With
 * whole_rows it is for indices and counts, since output needs the input's length. */
uint64_t uniqd_output_capacity(const uniqd_client *client, const uniqd_job *job,
                               size_t element_bytes);

/* Extends the result for the first total_length elements, zeroed at first, by that of the same job
 * on the next next_length: counts add up, and the first hit and the largest errors are kept. Runs
 * and distinct values that lie in both are counted twice, as are the elements of such rows. */
void uniqd_result_merge(uniqd_result *total, uint64_t total_length, const uniqd_result *next,
                        uint64_t next_length);

/* How many threads jobs in this process use: $UNIQD_THREADS, or else the least of $OMP_NUM_THREADS,
 * the affinity mask and the control group's CPU quota. It is fixed at the first use. */
uniqd_status uniqd_thread_count(unsigned *out, uniqd_error *err);

/* Calls work() for ranges that cover 0 to count, on those threads, and waits. It uses at most
 * count / grain threads, of which the caller is one. */
void uniqd_parallel_for(uint64_t count, uint64_t grain,
                        void (*work)(void *context, uint64_t first, uint64_t end), void *context);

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

/* count, the new length; each value goes where its key does */
uniqd_status uniqd_unique_by_key(uniqd_client *client, uniqd_array keys, uniqd_array values,
                                 uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_by_key_copy(uniqd_client *client, uniqd_array keys, uniqd_array values,
                                      uniqd_array keys_out, uniqd_array values_out,
                                      uniqd_result *result, uniqd_error *err);

/* count: the elements that pass, kept in place or written to output */
uniqd_status uniqd_select(uniqd_client *client, uniqd_array array, uniqd_predicate predicate,
                          uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_copy_if(uniqd_client *client, uniqd_array input, uniqd_array output,
                           uniqd_predicate predicate, uniqd_result *result, uniqd_error *err);

/* count: the runs, with the first element and the length of each */
uniqd_status uniqd_run_length_encode(uniqd_client *client, uniqd_array input, uniqd_array values,
                                     uniqd_array counts, uniqd_result *result, uniqd_error *err);

/* count: the different values, which output gets in ascending order */
uniqd_status uniqd_distinct(uniqd_client *client, uniqd_array input, uniqd_array output,
                            uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_distinct_count(uniqd_client *client, uniqd_array input, uniqd_result *result,
                                  uniqd_error *err);

/* count: one more than the largest value; counts gets how often each from 0 occurs */
uniqd_status uniqd_bincount(uniqd_client *client, uniqd_array input, uniqd_array counts,
                            uniqd_result *result, uniqd_error *err);

/* count: the elements that are in set, for each of which mask is true */
uniqd_status uniqd_isin(uniqd_client *client, uniqd_array input, uniqd_array set, uniqd_array mask,
                        uniqd_result *result, uniqd_error *err);

/* equal: whether |a - b| <= atol + rtol * |b| throughout */
uniqd_status uniqd_allclose(uniqd_client *client, uniqd_array a, uniqd_array b, double rtol,
                            double atol, uniqd_result *result, uniqd_error *err);

/* count, the elements outside that tolerance; found and index, the first; the largest errors */
uniqd_status uniqd_diff(uniqd_client *client, uniqd_array a, uniqd_array b, double rtol,
                        double atol, uniqd_result *result, uniqd_error *err);

/* Thrust's overloads with a binary predicate: same is an expression in a and b. */
uniqd_status uniqd_unique_if(uniqd_client *client, uniqd_array array, uniqd_predicate same,
                             uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_copy_if(uniqd_client *client, uniqd_array input, uniqd_array output,
                                  uniqd_predicate same, uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_count_if(uniqd_client *client, uniqd_array input, uniqd_predicate same,
                                   uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_by_key_if(uniqd_client *client, uniqd_array keys, uniqd_array values,
                                    uniqd_predicate same, uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_unique_by_key_copy_if(uniqd_client *client, uniqd_array keys, uniqd_array values,
                                         uniqd_array keys_out, uniqd_array values_out,
                                         uniqd_predicate same, uniqd_result *result,
                                         uniqd_error *err);
uniqd_status uniqd_adjacent_find_if(uniqd_client *client, uniqd_array input, uniqd_predicate same,
                                    uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_mismatch_if(uniqd_client *client, uniqd_array a, uniqd_array b,
                               uniqd_predicate same, uniqd_result *result, uniqd_error *err);
uniqd_status uniqd_equal_if(uniqd_client *client, uniqd_array a, uniqd_array b,
                            uniqd_predicate same, uniqd_result *result, uniqd_error *err);

/* Copies all of from to the start of to, between arrays of any kind. A zip with text goes to one
 * like it, as from uniqd_alloc_shared_like(), and only if its offsets are sound. */
uniqd_status uniqd_copy(uniqd_client *client, uniqd_array from, uniqd_array to, uniqd_error *err);

/* Sets: keys that outlast a job, in order of arrival. NaNs are one key, and so are 0.0 and -0.0.
 *
 * A set is described by an array of length 0, which stands for all its keys as a job's set. With a
 * length it is its first keys, which never change, for uniqd_copy(). uniqd_free() ends it. */

/* An empty set, for keys of the type and record layout of like, which needs no data. With
 * UNIQD_ON_CALLER it is this client's own, and a forked child cannot use it. Any other is shared:
 * it is in the daemon or fails, and lasts and is charged as a resident array is. */
uniqd_status uniqd_set_new(uniqd_client *client, uniqd_array like, uniqd_place on, uniqd_array *out,
                           uniqd_error *err);

/* count: the keys that were new, at the first of each of which mask, unless it has no type, is
 * true; index: the set's length before. On any failure but UNIQD_E_LOST it has added nothing. */
uniqd_status uniqd_set_add(uniqd_client *client, uniqd_array set, uniqd_array keys,
                           uniqd_array mask, uniqd_result *result, uniqd_error *err);

uniqd_status uniqd_set_length(uniqd_client *client, uniqd_array set, uint64_t *out,
                              uniqd_error *err);

/* Named arrays: kept on the daemon's disk until they are removed or replaced.
 *
 * A name is UTF-8 with no control character, / or :. Every call but a put also takes USER/NAME,
 * with a login name or a uid. An embedded client has none: UNIQD_E_UNAVAILABLE. */

typedef enum { UNIQD_PRIVATE = 0, UNIQD_PUBLIC = 1 } uniqd_visibility;

/* Stores an array or a zip of any kind, or several, in place of what had the name. On success they
 * are on the disk; on any failure but UNIQD_E_LOST the name is as it was. */
uniqd_status uniqd_put(uniqd_client *client, const char *name, uniqd_array array,
                       uniqd_visibility visibility, uniqd_error *err);
uniqd_status uniqd_put_members(uniqd_client *client, const char *name, const uniqd_member *members,
                               uint32_t count, uniqd_visibility visibility, uniqd_error *err);

/* The same in steps, for data that is never all at hand. One thread uses a writer at a time. After
 * a step fails, so does the commit. */
typedef struct uniqd_writer uniqd_writer;

/* The note of members that are a table's columns, and so are compared as a table's. */
#define UNIQD_COLUMN_NOTE "column"

/* bytes is the size of all members, so that a quota can refuse at once; 0 if unknown. */
uniqd_status uniqd_put_begin(uniqd_client *client, const char *name, uniqd_visibility visibility,
                             uint64_t bytes, uniqd_writer **out, uniqd_error *err);
/* Later steps ask it, as a job asks its should_stop, and fail with UNIQD_E_CANCELLED on true. */
void uniqd_put_set_should_stop(uniqd_writer *writer, bool (*should_stop)(void *context),
                               void *context);
/* Begins a member. Its array may be shorter than its shape; uniqd_put_more() adds the rest. */
uniqd_status uniqd_put_member(uniqd_writer *writer, const uniqd_member *member, uniqd_error *err);
uniqd_status uniqd_put_more(uniqd_writer *writer, uniqd_array elements, uniqd_error *err);
/* Either of these frees the writer, and one must come before uniqd_close(). Abandon takes NULL. */
uniqd_status uniqd_put_commit(uniqd_writer *writer, uniqd_error *err);
void uniqd_put_abandon(uniqd_writer *writer);

typedef struct {
    char name[UNIQD_MAX_NAME + 1];
    char owner[UNIQD_MAX_USER_NAME + 1]; /* the login name, or else the uid in digits */
    uint32_t uid;
    bool is_public;
    uint32_t member_count;
    uint64_t bytes;    /* on the disk */
    int64_t stored_at; /* seconds since 1970 */
    uint64_t version;  /* differs after each put */
    char damage[256];  /* why it cannot be used; empty if nothing is known against it */
    uint64_t reserved[4];
} uniqd_entry;

typedef struct {
    uniqd_entry entry;
    const uniqd_member *members; /* entry.member_count, in the order of the put; no NULL in them */
} uniqd_named;

/* Each member's array can be an input of any job, and uniqd_copy() fetches it. Those arrays point
 * into *out, which the caller ends with uniqd_named_free(). They outlast a restart of the daemon,
 * and follow a replacement of the same type and shape; after any other, UNIQD_E_CHANGED.
 *
 * A zip comes back with no bits: its missing values are masks, and its text has offsets from 0, of
 * i32 or from 2 GiB on i64. Text and times that format 1 kept in notes come back as such. */
uniqd_status uniqd_lookup(uniqd_client *client, const char *name, uniqd_named **out,
                          uniqd_error *err);
/* From now on any replacement is UNIQD_E_CHANGED, so that several jobs see one version. */
void uniqd_named_fix_version(uniqd_named *named);
/* NULL if there is no such member. A NULL name asks for the only one. */
const uniqd_member *uniqd_named_member(const uniqd_named *named, const char *name);
void uniqd_named_free(uniqd_named *named);

typedef struct {
    uint64_t count;
    uniqd_entry *entries; /* one's own and public ones, or for root all; by uid, then name */
    uint64_t other_arrays, other_bytes;
    uint64_t reserved[4];
} uniqd_listing;

/* The caller ends *out with uniqd_listing_free(). */
uniqd_status uniqd_list(uniqd_client *client, uniqd_listing *out, uniqd_error *err);
void uniqd_listing_free(uniqd_listing *listing);

/* Jobs that are using it finish undisturbed. */
uniqd_status uniqd_remove(uniqd_client *client, const char *name, uniqd_error *err);

/* The daemon itself */

typedef struct {
    uint64_t id; /* the daemon's, for uniqd_cancel_job(); not a ticket */
    uniqd_operation operation;
    uint32_t uid, pid; /* the pid is 0 on tcp:// */
    uniqd_place place;
    uint32_t gpu;
    uniqd_job_state state;
    uint64_t age_us;
    uint64_t done, total; /* its progress */
    uint64_t reserved[4];
} uniqd_job_entry;

typedef struct {
    uint64_t count;
    uniqd_job_entry *entries; /* from all the user's connections, or for root all; oldest first */
    uint64_t other_jobs, other_running;
    uint64_t reserved[4];
} uniqd_job_listing;

/* The caller ends *out with uniqd_job_listing_free(). */
uniqd_status uniqd_list_jobs(uniqd_client *client, uniqd_job_listing *out, uniqd_error *err);
void uniqd_job_listing_free(uniqd_job_listing *listing);

/* Returns once the job has ended. UNIQD_E_NOT_FOUND if it had already, or is another user's. */
uniqd_status uniqd_cancel_job(uniqd_client *client, uint64_t id, uniqd_error *err);

enum { UNIQD_MAX_DEVICES = 17, UNIQD_MAX_REPORTED_USERS = 64, UNIQD_MAX_RESOURCES = 16 };

#define UNIQD_UNLIMITED UINT64_MAX

typedef struct {
    uint32_t uid;
    uint64_t used[UNIQD_MAX_RESOURCES], limit[UNIQD_MAX_RESOURCES]; /* by uniqd_resource */
} uniqd_usage;

typedef struct {
    uniqd_place place; /* UNIQD_ON_GPU, UNIQD_ON_CPU, or UNIQD_ON_CALLER when embedded */
    uint32_t gpu;      /* nvidia-smi's number */
    char name[96];
    uint32_t lanes; /* slices it can have in flight: CUDA streams, or CPU workers */
    uint64_t memory_used, memory_limit;
    uint64_t jobs_done;
    uint64_t memory_cached; /* the part of memory_used that can be evicted */
    uint64_t memory_pinned; /* host memory */
    uint64_t jobs_queued;
    uint32_t is_released; /* an idle GPU that has given its context back */
    uint32_t is_shared;   /* a GPU on which other programs are busy */
    uint64_t reserved[7];
} uniqd_device_report;

typedef struct {
    char version[32];
    uint32_t pid;
    uint64_t uptime_s;
    uint64_t connections, arrays, jobs_active; /* of all users together */
    char no_gpu_reason[256];                   /* empty when there is a GPU */
    uint32_t device_count;
    uniqd_device_report devices[UNIQD_MAX_DEVICES];
    uint32_t user_count;                         /* 0 when embedded */
    uniqd_usage users[UNIQD_MAX_REPORTED_USERS]; /* the caller first; for root the others too */
    uniqd_usage others;                          /* the sum of the rest, with no uid or limits */
    uint64_t reserved[16];
} uniqd_report;

/* One round trip to the daemon. An embedded client has none: UNIQD_E_UNAVAILABLE. */
uniqd_status uniqd_ping(uniqd_client *client, uniqd_error *err);
uniqd_status uniqd_get_report(uniqd_client *client, uniqd_report *out, uniqd_error *err);
/* The daemon's metrics as Prometheus text. The caller ends *out with free(). */
uniqd_status uniqd_get_metrics(uniqd_client *client, char **out, uniqd_error *err);

/* For root or the daemon's own user, on a local socket. The user is a name or a uid. Each returns
 * once the daemon has reloaded. The caller ends *out with free(). */
uniqd_status uniqd_add_token(uniqd_client *client, const char *user, char **out, uniqd_error *err);
/* All that the user has; UNIQD_E_NOT_FOUND if that is none. */
uniqd_status uniqd_revoke_tokens(uniqd_client *client, const char *user, uniqd_error *err);

/* Names, in static storage */

const char *uniqd_version(void);
const char *uniqd_status_name(uniqd_status status);
const char *uniqd_place_name(uniqd_place place);
const char *uniqd_operation_name(uniqd_operation operation);
const char *uniqd_job_state_name(uniqd_job_state state);
const char *uniqd_resource_name(uniqd_resource resource);
const char *uniqd_type_name(uniqd_type type);
const char *uniqd_time_base_name(uniqd_time_base base); /* as NumPy's: "D", "ms" */
size_t uniqd_type_size(uniqd_type type);                /* 0 for what is no type */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
