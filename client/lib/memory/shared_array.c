#include "client/lib/memory/shared_array.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/memory/view.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, shared_array) arrays;
static void *by_address; /* a tsearch() tree of the same */
atomic_uint shared_array_count;

/* They are equal if they overlap. */
static int compare_arrays(const void *left, const void *right) {
    const struct shared_array *a = left, *b = right;
    return compare_ranges(a->data, a->bytes, b->data, b->bytes);
}

struct shared_array *shared_array_adopt(char *data, uint64_t bytes, int memfd,
                                        const char *address) {
    struct shared_array *array = calloc(1, sizeof *array + strlen(address) + 1);
    if (!array) return NULL;
    *array = (struct shared_array){data, bytes, memfd, .references = 1};
    memcpy(array->address, address, strlen(address) + 1);
    pthread_mutex_lock(&mutex);
    const bool is_listed = tsearch(array, &by_address, compare_arrays);
    if (is_listed) LIST_INSERT_HEAD(&arrays, array, entry);
    shared_array_count += is_listed;
    pthread_mutex_unlock(&mutex);
    if (is_listed) return array;
    free(array);
    return NULL;
}

struct shared_array *shared_array_find(const uniqd_array *view) {
    const struct shared_array key = {.data = view_start(view)};
    pthread_mutex_lock(&mutex);
    struct shared_array *const *node = tfind(&key, &by_address, compare_arrays);
    struct shared_array *array =
        node && view_lies_in(view, (*node)->data, (*node)->bytes) ? *node : NULL;
    if (array) array->references++;
    pthread_mutex_unlock(&mutex);
    return array;
}

void shared_array_unref(struct shared_array *array) {
    pthread_mutex_lock(&mutex);
    const bool is_last = !--array->references;
    if (is_last) {
        LIST_REMOVE(array, entry);
        tdelete(array, &by_address, compare_arrays);
        shared_array_count--;
        close(array->memfd); /* before a fork can copy it */
    }
    pthread_mutex_unlock(&mutex);
    if (!is_last) return;
    munmap(array->data, MAX(array->bytes, 1));
    free(array);
}

/* Locking. A process has a read lock on byte N of the memfd while it holds mode N. */

static bool set_record_lock(const struct shared_array *array, enum lock_mode mode, short type) {
    const struct flock range = {.l_type = type, .l_start = mode, .l_len = 1};
    return fcntl(array->memfd, F_SETLK, &range) == 0;
}

/* Adds to *found one of the modes that another process holds, if there is any. */
static uniqd_status test_record_locks(const struct shared_array *array, unsigned modes,
                                      unsigned *found, uniqd_error *err) {
    while (modes && !*found) {
        const int first = __builtin_ctz(modes), length = __builtin_ctz(~(modes >> first));
        struct flock range = {.l_type = F_WRLCK, .l_start = first, .l_len = length};
        if (fcntl(array->memfd, F_GETLK, &range))
            return error_from_errno(err, UNIQD_E_SYSTEM, "cannot test a shared array's lock");
        if (range.l_type != F_UNLCK) *found = 1U << MAX(range.l_start, first);
        modes = modes >> (first + length) << (first + length);
    }
    return UNIQD_OK;
}

static void unlock(struct shared_array *array, enum lock_mode mode) {
    if (!--array->holders[mode] && array->is_inherited) set_record_lock(array, mode, F_UNLCK);
}

/* Lock, then test, as in Dekker's algorithm: of two racing processes, one sees the other. */
static uniqd_status try_lock(struct shared_array *array, enum lock_mode mode, unsigned conflicts,
                             unsigned *found, uniqd_error *err) {
    *found = 0;
    for (enum lock_mode each = 0; each < MODE_COUNT; each++)
        if (array->holders[each]) *found |= conflicts & 1U << each;
    if (*found) return UNIQD_E_AGAIN;
    if (array->is_inherited && !array->holders[mode] && !set_record_lock(array, mode, F_RDLCK))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot lock a shared array");
    array->holders[mode]++;
    if (!array->is_inherited) return UNIQD_OK;
    const uniqd_status status = test_record_locks(array, conflicts, found, err);
    if (status == UNIQD_OK && !*found) return status;
    unlock(array, mode);
    return status == UNIQD_OK ? UNIQD_E_AGAIN : status;
}

uniqd_status shared_array_try_lock(struct shared_array *array, enum lock_mode mode,
                                   unsigned conflicts, unsigned *found, uniqd_error *err) {
    pthread_mutex_lock(&mutex);
    const uniqd_status status = try_lock(array, mode, conflicts, found, err);
    pthread_mutex_unlock(&mutex);
    return status;
}

void shared_array_unlock(struct shared_array *array, enum lock_mode mode) {
    pthread_mutex_lock(&mutex);
    unlock(array, mode);
    pthread_mutex_unlock(&mutex);
}

/* fork() */

void shared_arrays_before_fork(void) {
    pthread_mutex_lock(&mutex);
    struct shared_array *array;
    LIST_FOREACH (array, &arrays, entry) {
        for (enum lock_mode mode = 0; mode < MODE_COUNT && !array->is_inherited; mode++)
            if (array->holders[mode]) set_record_lock(array, mode, F_RDLCK);
        array->is_inherited = true;
    }
}

void shared_arrays_after_fork(bool is_child) {
    struct shared_array *array;
    LIST_FOREACH (array, &arrays, entry)
        if (is_child) memset(array->holders, 0, sizeof array->holders);
    pthread_mutex_unlock(&mutex);
}
