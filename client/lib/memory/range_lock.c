#include "client/lib/memory/range_lock.h"

#include <pthread.h>

#include "client/lib/memory/leaves.h"
#include "client/lib/memory/region.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, range_lock) queue = TAILQ_HEAD_INITIALIZER(queue);

/* Offsets into a handle's memory, or else device addresses. */
struct byte_range {
    uint64_t handle;
    int64_t low, high;
    bool is_ordered; /* by the daemon, against any other that is */
};

static struct byte_range range_of(const uniqd_job *job, const uniqd_array *array) {
    if (is_own_set(array->handle)) return (struct byte_range){array->handle, 0, INT64_MAX, false};
    const struct span span = array_span(array);
    const uint64_t start = (uintptr_t)array->data + array->offset;
    return (struct byte_range){array->handle, (int64_t)(start + (uint64_t)span.low),
                               (int64_t)(start + (uint64_t)span.high),
                               array->handle & DAEMON_HANDLE_BIT &&
                                   job->operation != UNIQD_OP_COPY};
}

/* Even a job that only probes a set may catch its table up. */
static unsigned written_roles(const struct range_lock *lock) {
    return WRITTEN_ROLES | (is_own_set(lock->job->set.handle) ? ROLE_BIT(SET) : 0);
}

static bool is_lockable(const uniqd_array *array) { return array->stream || array->handle; }

/* A job writes few leaves, however many it reads, so this is linear. */
static bool writes_into(const struct range_lock *lock, const struct range_lock *other) {
    FOR_EACH_LEAF (written, lock->job, lock->roles & written_roles(lock)) {
        if (!lock->locks(written.array)) continue;
        const struct byte_range a = range_of(lock->job, written.array);
        FOR_EACH_LEAF (leaf, other->job, other->roles) {
            if (!other->locks(leaf.array)) continue;
            const struct byte_range b = range_of(other->job, leaf.array);
            if (a.handle == b.handle && a.low < b.high && b.low < a.high &&
                !(a.is_ordered && b.is_ordered))
                return true;
        }
    }
    return false;
}

static bool conflict(const struct range_lock *a, const struct range_lock *b) {
    return writes_into(a, b) || writes_into(b, a);
}

static inline struct range_lock lock_of(const uniqd_job *job, bool (*locks)(const uniqd_array *)) {
    struct range_lock lock = {.job = job, .locks = locks};
    FOR_EACH_LEAF (leaf, job, job_roles(job))
        if (locks(leaf.array)) lock.roles |= 1U << leaf.role;
    return lock;
}

bool device_ranges_conflict(const uniqd_job *job, const uniqd_job *other) {
    const struct range_lock a = lock_of(job, is_on_device), b = lock_of(other, is_on_device);
    return conflict(&a, &b);
}

static bool must_wait(const struct range_lock *lock) {
    for (const struct range_lock *earlier = TAILQ_FIRST(&queue); earlier != lock;
         earlier = TAILQ_NEXT(earlier, entry))
        if (conflict(lock, earlier)) return true;
    return false;
}

uniqd_status range_lock_acquire(struct range_lock *lock, const uniqd_job *job,
                                struct deadline deadline, uniqd_error *err) {
    *lock = lock_of(job, is_lockable);
    if (!lock->roles) return UNIQD_OK;

    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&mutex);
    TAILQ_INSERT_TAIL(&queue, lock, entry);
    while (status == UNIQD_OK && must_wait(lock) && !deadline_has_expired(deadline)) {
        const struct timespec until =
            timespec_of(MIN(deadline_expiry(deadline), deadline_after(STOP_POLL_US)));
        pthread_cond_clockwait(&released, &mutex, CLOCK_MONOTONIC, &until);
        if (!deadline.stoppable) continue;
        pthread_mutex_unlock(&mutex);
        status = job_check_stop(deadline.stoppable, err);
        pthread_mutex_lock(&mutex);
    }
    pthread_mutex_unlock(&mutex);
    if (status != UNIQD_OK) range_lock_release(lock);
    return status;
}

void range_lock_release(struct range_lock *lock) {
    if (!lock->roles) return;
    pthread_mutex_lock(&mutex);
    TAILQ_REMOVE(&queue, lock, entry);
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&mutex);
}

void range_locks_after_fork(void) {
    pthread_mutex_init(&mutex, NULL);
    pthread_cond_init(&released, NULL);
    TAILQ_INIT(&queue);
}
