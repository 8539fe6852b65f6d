#include "client/lib/memory/shared_array.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/memory/pack.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, shared_array) arrays;
atomic_uint shared_array_count;

struct shared_array *shared_array_adopt(char *data, uint64_t bytes, int memfd,
                                        const char *address) {
    struct shared_array *array = calloc(1, sizeof *array + strlen(address) + 1);
    if (!array) return NULL;
    array->data = data;
    array->bytes = bytes;
    array->memfd = memfd;
    array->address = memcpy(array + 1, address, strlen(address) + 1);
    array->references = 1;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&arrays, array, entry);
    shared_array_count++;
    pthread_mutex_unlock(&lock);
    return array;
}

bool view_lies_in(const uniqd_array *view, const char *data, uint64_t bytes) {
    uniqd_array inside = *view;
    inside.offset = (uintptr_t)array_start(view) - (uintptr_t)data;
    return inside.offset <= bytes && array_fits(&inside, bytes);
}

struct shared_array *shared_array_find(const uniqd_array *view) {
    pthread_mutex_lock(&lock);
    struct shared_array *array;
    LIST_FOREACH (array, &arrays, entry)
        if (view_lies_in(view, array->data, array->bytes)) break;
    if (array) array->references++;
    pthread_mutex_unlock(&lock);
    return array;
}

void shared_array_unref(struct shared_array *array) {
    pthread_mutex_lock(&lock);
    const bool is_last = !--array->references;
    if (is_last) {
        LIST_REMOVE(array, entry);
        shared_array_count--;
        close(array->memfd); /* before a fork can copy it */
    }
    pthread_mutex_unlock(&lock);
    if (!is_last) return;
    munmap(array->data, MAX(array->bytes, 1));
    free(array);
}

/* Uses. A process holds a read lock on byte N while it has any use of kind N. */

static bool set_record_lock(const struct shared_array *array, enum use use, short type) {
    const struct flock range = {.l_type = type, .l_start = use, .l_len = 1};
    return fcntl(array->memfd, F_SETLK, &range) == 0;
}

/* Gives the set with one use that another process has, or the empty set. */
static uniqd_status find_elsewhere(const struct shared_array *array, unsigned uses, unsigned *found,
                                   uniqd_error *err) {
    while (uses && !*found) {
        const int first = __builtin_ctz(uses), length = __builtin_ctz(~(uses >> first));
        struct flock range = {.l_type = F_WRLCK, .l_start = first, .l_len = length};
        if (fcntl(array->memfd, F_GETLK, &range))
            return error_from_errno(err, UNIQD_E_SYSTEM, "cannot test a shared array's lock");
        if (range.l_type != F_UNLCK) *found = 1U << MAX(range.l_start, first);
        uses = uses >> (first + length) << (first + length);
    }
    return UNIQD_OK;
}

static void end_use(struct shared_array *array, enum use use) {
    if (!--array->users[use] && array->is_inherited) set_record_lock(array, use, F_UNLCK);
}

/* It locks before it looks, so of two processes that come at once, at least one sees the other. */
static uniqd_status begin_use(struct shared_array *array, enum use use, unsigned conflicts,
                              unsigned *found, uniqd_error *err) {
    *found = 0;
    for (enum use each = 0; each < USE_COUNT; each++)
        if (array->users[each]) *found |= conflicts & 1U << each;
    if (*found) return UNIQD_E_AGAIN;
    if (array->is_inherited && !array->users[use] && !set_record_lock(array, use, F_RDLCK))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot lock a shared array");
    array->users[use]++;
    if (!array->is_inherited) return UNIQD_OK;
    const uniqd_status status = find_elsewhere(array, conflicts, found, err);
    if (status == UNIQD_OK && !*found) return status;
    end_use(array, use);
    return status == UNIQD_OK ? UNIQD_E_AGAIN : status;
}

uniqd_status shared_array_begin_use(struct shared_array *array, enum use use, unsigned conflicts,
                                    unsigned *found, uniqd_error *err) {
    pthread_mutex_lock(&lock);
    const uniqd_status status = begin_use(array, use, conflicts, found, err);
    pthread_mutex_unlock(&lock);
    return status;
}

void shared_array_end_use(struct shared_array *array, enum use use) {
    pthread_mutex_lock(&lock);
    end_use(array, use);
    pthread_mutex_unlock(&lock);
}

/* fork() */

void shared_arrays_before_fork(void) {
    pthread_mutex_lock(&lock);
    struct shared_array *array;
    LIST_FOREACH (array, &arrays, entry) {
        for (enum use use = 0; use < USE_COUNT && !array->is_inherited; use++)
            if (array->users[use]) set_record_lock(array, use, F_RDLCK);
        array->is_inherited = true;
    }
}

void shared_arrays_after_fork(bool is_child) {
    struct shared_array *array;
    LIST_FOREACH (array, &arrays, entry)
        if (is_child) memset(array->users, 0, sizeof array->users);
    pthread_mutex_unlock(&lock);
}
