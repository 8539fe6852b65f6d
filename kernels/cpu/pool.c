/* Callers post their work in a fixed table, and idle workers join it. Joining and leaving take no
 * lock, as all the threads come at once. All atomics are sequentially consistent. */
#include "kernels/cpu/pool.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "kernels/cpu/isa.h"
#include "kernels/cpu/spin.h"

enum {
    MAX_CALLS = 16,   /* further callers work alone */
    WAKE_FAN_OUT = 4, /* that each thread wakes, so that no one pays for waking them all */
};

/* A call's state: how many threads have come in, and these flags. */
enum { HELPERS = 0xffff, TAKEN = 1 << 16, OPEN = 1 << 17, AWAITED = 1 << 18 };

struct pool_call {
    _Alignas(LINE_BYTES) atomic_uint state;
    atomic_uint max_helpers;
    void (*work)(void *context);
    void *context;
};

struct pool {
    struct pool_call calls[MAX_CALLS];
    _Alignas(LINE_BYTES) atomic_uint posts; /* idle threads wait for it to change */
    unsigned limit;
    atomic_uint held_back;
    atomic_bool closing;
    pthread_t *threads;
    pthread_mutex_t starting;
    _Alignas(LINE_BYTES) atomic_uint wanted; /* the sum of max_helpers over all calls */
    atomic_uint started, numbered, asleep;
};

static _Thread_local unsigned thread_number;

unsigned pool_thread_number(void) { return thread_number; }

unsigned pool_size(const struct pool *pool) { return pool->limit + 1; }

void pool_hold_back(struct pool *pool, unsigned threads) {
    threads = MIN(threads, pool->limit);
    if (pool->held_back != threads) pool->held_back = threads; /* idle threads poll this line */
}

struct pool *pool_new(unsigned threads) {
    struct pool *pool = aligned_alloc(LINE_BYTES, sizeof *pool);
    if (!pool) return NULL;
    *pool = (struct pool){.limit = threads - 1,
                          .starting = PTHREAD_MUTEX_INITIALIZER,
                          .threads = calloc(threads, sizeof(pthread_t))};
    if (pool->threads) return pool;
    free(pool);
    return NULL;
}

void pool_free(struct pool *pool) {
    if (!pool) return;
    pool->closing = true;
    pool->posts++;
    wake_sleepers(&pool->posts, pool->started);
    for (unsigned i = 0; i < pool->started; i++) pthread_join(pool->threads[i], NULL);
    pthread_mutex_destroy(&pool->starting);
    free(pool->threads);
    free(pool);
}

static void wake_workers(struct pool *pool) {
    const unsigned asleep = pool->asleep;
    if (!asleep) return;
    const unsigned awake = pool->started - asleep, wanted = pool->wanted;
    if (awake < wanted) wake_sleepers(&pool->posts, MIN(wanted - awake, WAKE_FAN_OUT));
}

static bool wants_helper(const struct pool_call *call, unsigned state) {
    return state & OPEN && (state & HELPERS) < call->max_helpers;
}

/* Gives whether this thread joined the call. */
static bool help(struct pool *pool, struct pool_call *call) {
    if (!wants_helper(call, call->state)) return false;
    const bool joined = wants_helper(call, call->state++);
    if (joined) {
        wake_workers(pool);
        call->work(call->context);
        call->state &= ~OPEN; /* the work has run out */
    }
    /* Publishes this thread's results; pairs with the loads in join(). */
    if ((--call->state & (AWAITED | HELPERS)) == AWAITED) wake_sleepers(&call->state, 1);
    return joined;
}

/* Spins first, since a job's next slice comes at once. */
static void await_post(struct pool *pool, unsigned posts) {
    if (spin_while(&pool->posts, posts)) return;
    pool->asleep++;
    sleep_while(&pool->posts, posts);
    pool->asleep--;
}

static void *worker_main(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "uniqd-cpu");
    fesetenv(FE_DFL_ENV); /* it has inherited the mode of whichever caller started it */
    thread_number = ++pool->numbered;
    for (unsigned posts = pool->posts; !pool->closing; posts = pool->posts) {
        bool helped = false;
        for (unsigned i = 0; i < MAX_CALLS; i++) helped |= help(pool, &pool->calls[i]);
        if (!helped) await_post(pool, posts);
    }
    return NULL;
}

/* A thread that cannot be had costs only speed. */
static void start_threads(struct pool *pool, unsigned wanted) {
    if (pool->started >= wanted) return;
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* These threads read the program's memory, and a fault that is blocked skips its handler. */
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_mutex_lock(&pool->starting);
    while (pool->started < wanted &&
           !pthread_create(&pool->threads[pool->started], NULL, worker_main, pool))
        pool->started++;
    pthread_mutex_unlock(&pool->starting);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* NULL if the table is full. */
static struct pool_call *post(struct pool *pool, unsigned max_helpers, void (*work)(void *context),
                              void *context) {
    struct pool_call *call = pool->calls;
    while (atomic_fetch_or(&call->state, TAKEN) & TAKEN)
        if (++call == pool->calls + MAX_CALLS) return NULL;
    call->max_helpers = max_helpers;
    call->work = work;
    call->context = context;
    call->state |= OPEN; /* publishes the fields above; pairs with the increment in help() */
    pool->wanted += max_helpers;
    pool->posts++;
    start_threads(pool, max_helpers);
    wake_workers(pool);
    return call;
}

static void join(struct pool *pool, struct pool_call *call) {
    pool->wanted -= call->max_helpers;
    unsigned state = atomic_fetch_and(&call->state, ~OPEN) & ~OPEN;
    while (state & HELPERS && spin_while(&call->state, state)) state = call->state;
    while (state & HELPERS && (state = atomic_fetch_or(&call->state, AWAITED) | AWAITED) & HELPERS)
        sleep_while(&call->state, state);
    call->state &= HELPERS;
}

void pool_run(struct pool *pool, unsigned threads, void (*work)(void *context), void *context) {
    const unsigned available = pool->limit - pool->held_back; /* MIN() would load it twice */
    const unsigned max_helpers = MIN(threads - 1, available);
    struct pool_call *call = max_helpers ? post(pool, max_helpers, work, context) : NULL;
    work(context);
    if (call) join(pool, call);
}

struct pool_loop {
    loop_body *body;
    void *context;
    uint64_t count;
    _Atomic uint64_t next_item, next_thread;
};

static void take_items(void *context) {
    struct pool_loop *loop = context;
    const unsigned thread = (unsigned)loop->next_thread++;
    for (uint64_t item; (item = loop->next_item++) < loop->count;)
        loop->body(loop->context, item, thread);
}

void pool_for(struct pool *pool, unsigned threads, uint64_t count, loop_body *body, void *context) {
    pool_run(pool, threads, take_items, &(struct pool_loop){body, context, .count = count});
}
