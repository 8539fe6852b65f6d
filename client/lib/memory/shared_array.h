/* The process's shared arrays, whichever client made them, and a multi-mode lock on each.
 *
 * Between threads the lock is a count for each mode. Once an array is inherited by fork(), it is
 * also a POSIX record lock on the memfd, which the kernel drops if its holder dies. None of this
 * needs a client's lock, and none of it blocks.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>
#include <uniqd/types.h>

/* In this order most sets of conflicting modes are one byte range, and so take one system call. */
enum lock_mode {
    MODE_DAEMON_READS,
    MODE_DAEMON_WRITES,
    MODE_CALLER_WRITES,
    MODE_CALLER_READS,
    MODE_WAITING, /* for one of the others */
    MODE_COUNT,
};

#define MODE_BIT(tag) (1U << MODE_##tag)

struct shared_array {
    char *data;
    uint64_t bytes;
    int memfd;
    unsigned references;
    unsigned holders[MODE_COUNT];
    bool is_inherited;
    LIST_ENTRY(shared_array) entry;
    char address[]; /* of its client's daemon, when it was made */
};

/* How many there are. It is read without a lock, only to skip shared_array_find(). */
extern atomic_uint shared_array_count;

/* These two pair with shared_array_unref(), whose last call unmaps the array. The first takes over
 * a mapping of the memfd; NULL means no memory. The second finds the array that contains a view. */
struct shared_array *shared_array_adopt(char *data, uint64_t bytes, int memfd, const char *address);
struct shared_array *shared_array_find(const uniqd_array *view);
void shared_array_unref(struct shared_array *array);

/* Pairs with shared_array_unlock(). If any thread or process holds a mode in the set `conflicts`,
 * it returns UNIQD_E_AGAIN, with the modes that were found in *found. */
uniqd_status shared_array_try_lock(struct shared_array *array, enum lock_mode mode,
                                   unsigned conflicts, unsigned *found, uniqd_error *err);
void shared_array_unlock(struct shared_array *array, enum lock_mode mode);

/* The handlers for pthread_atfork(). */
void shared_arrays_before_fork(void);
void shared_arrays_after_fork(bool is_child);
