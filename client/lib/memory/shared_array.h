/* The process's shared arrays, whichever client made them, and how jobs are using each.
 *
 * Threads see one another's uses in counts. Once an array is inherited by fork(), processes see
 * one another's in record locks on its memfd, which the kernel drops if their holder dies. None of
 * this needs a client's lock, and none of it waits.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>
#include <uniqd/types.h>

/* In this order most sets of conflicting uses are one range, and so take one system call. */
enum use {
    USE_DAEMON_READS,
    USE_DAEMON_WRITES,
    USE_CALLER_WRITES,
    USE_CALLER_READS,
    USE_WAITS, /* for one of the others */
    USE_COUNT,
};

#define USE_BIT(tag) (1U << USE_##tag)

struct shared_array {
    char *data;
    uint64_t bytes;
    int memfd;
    char *address; /* its maker's, when it was made */
    /* The rest is private. */
    unsigned references;
    unsigned users[USE_COUNT];
    bool is_inherited;
    LIST_ENTRY(shared_array) entry;
};

/* How many there are. */
extern atomic_uint shared_array_count;

/* Takes over a mapping of the memfd, with one reference; or gives NULL for want of memory. */
struct shared_array *shared_array_adopt(char *data, uint64_t bytes, int memfd, const char *address);
/* The one that holds all of a view with elements, with one more reference; or NULL. */
struct shared_array *shared_array_find(const uniqd_array *view);
/* The last one unmaps it. */
void shared_array_unref(struct shared_array *array);

/* Whether all of the view lies in those bytes. */
bool view_lies_in(const uniqd_array *view, const char *data, uint64_t bytes);

/* Begins a use, unless any thread or process has one of the set `conflicts`. It then gives
 * UNIQD_E_AGAIN, with the set that was found in *found. */
uniqd_status shared_array_begin_use(struct shared_array *array, enum use use, unsigned conflicts,
                                    unsigned *found, uniqd_error *err);
void shared_array_end_use(struct shared_array *array, enum use use);

/* The handlers for pthread_atfork(). */
void shared_arrays_before_fork(void);
void shared_arrays_after_fork(bool is_child);
