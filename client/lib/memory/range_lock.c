#include "client/lib/memory/range_lock.h"

#include <pthread.h>

#include "client/lib/memory/region.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t dropped = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, range_lock) queue = TAILQ_HEAD_INITIALIZER(queue);

/* Offsets into a handle's memory, or else device addresses. */
struct range {
    uint64_t handle;
    int64_t low, high;
    bool is_ordered; /* by the daemon, against any other that is */
};

static struct range range_of(const uniqd_job *job, enum role role) {
    const uniqd_array *array = job_array(job, role);
    const struct span span = array_span(array);
    const uint64_t start = (uintptr_t)array->data + array->offset;
    return (struct range){array->handle, (int64_t)(start + (uint64_t)span.low),
                          (int64_t)(start + (uint64_t)span.high),
                          array->handle & DAEMON_HANDLE_BIT && job->operation != UNIQD_OP_COPY};
}

static bool conflict(const struct range_lock *lock, const struct range_lock *other) {
    FOR_EACH_ROLE_IN (role, lock->roles) {
        const struct range a = range_of(lock->job, role);
        FOR_EACH_ROLE_IN (rival, other->roles & (role_is_written(role) ? ~0U : WRITTEN_ROLES)) {
            const struct range b = range_of(other->job, rival);
            if (a.handle == b.handle && a.low < b.high && b.low < a.high &&
                !(a.is_ordered && b.is_ordered))
                return true;
        }
    }
    return false;
}

static bool must_wait(const struct range_lock *lock) {
    for (const struct range_lock *earlier = TAILQ_FIRST(&queue); earlier != lock;
         earlier = TAILQ_NEXT(earlier, entry))
        if (conflict(lock, earlier)) return true;
    return false;
}

uniqd_status range_lock_take(struct range_lock *lock, const uniqd_job *job,
                             struct patience patience, uniqd_error *err) {
    *lock = (struct range_lock){.job = job};
    FOR_EACH_ROLE_IN (role, job_roles(job))
        if (job_array(job, role)->handle || job_array(job, role)->stream) lock->roles |= 1U << role;
    if (!lock->roles) return UNIQD_OK;

    uniqd_status status = UNIQD_OK;
    pthread_mutex_lock(&mutex);
    TAILQ_INSERT_TAIL(&queue, lock, entry);
    while (status == UNIQD_OK && must_wait(lock) && !has_expired(patience)) {
        const struct timespec until =
            timespec_of(MIN(expiry_of(patience), deadline_after(ASK_TO_STOP_US)));
        pthread_cond_clockwait(&dropped, &mutex, CLOCK_MONOTONIC, &until);
        if (!patience.stoppable) continue;
        pthread_mutex_unlock(&mutex);
        status = job_check_stop(patience.stoppable, err);
        pthread_mutex_lock(&mutex);
    }
    pthread_mutex_unlock(&mutex);
    if (status != UNIQD_OK) range_lock_drop(lock);
    return status;
}

void range_lock_drop(struct range_lock *lock) {
    if (!lock->roles) return;
    pthread_mutex_lock(&mutex);
    TAILQ_REMOVE(&queue, lock, entry);
    pthread_cond_broadcast(&dropped);
    pthread_mutex_unlock(&mutex);
}

void range_locks_after_fork(void) {
    pthread_mutex_init(&mutex, NULL);
    pthread_cond_init(&dropped, NULL);
    TAILQ_INIT(&queue);
}
