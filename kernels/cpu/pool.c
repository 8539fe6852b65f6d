/* Callers post teams on a board, and idle threads take their seats. Joining and leaving take no
 * lock, as all the threads come at once. */
#include "kernels/cpu/pool.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "kernels/cpu/isa.h"
#include "kernels/cpu/spin.h"

enum {
    MAX_TEAMS = 16, /* further callers work alone */
    RECRUITS = 4,   /* that each thread wakes, so that no one pays for waking them all */
};

/* A team's state: how many threads have come in, and these flags. */
enum { HELPERS = 0xffff, TAKEN = 1 << 16, OPEN = 1 << 17, AWAITED = 1 << 18 };

struct team {
    _Alignas(LINE_BYTES) atomic_uint state;
    atomic_uint seats;
    void (*work)(void *context);
    void *context;
};

struct pool {
    struct team teams[MAX_TEAMS];
    _Alignas(LINE_BYTES) atomic_uint posts; /* idle threads wait for it to change */
    unsigned limit;
    atomic_uint held_back;
    atomic_bool closing;
    pthread_t *threads;
    pthread_mutex_t starting;
    _Alignas(LINE_BYTES) atomic_uint wanted; /* the seats of all teams */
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

static void recruit(struct pool *pool) {
    const unsigned asleep = pool->asleep;
    if (!asleep) return;
    const unsigned awake = pool->started - asleep, wanted = pool->wanted;
    if (awake < wanted) wake_sleepers(&pool->posts, MIN(wanted - awake, RECRUITS));
}

static bool has_seat(const struct team *team, unsigned state) {
    return state & OPEN && (state & HELPERS) < team->seats;
}

/* Gives whether there was a seat. */
static bool help(struct pool *pool, struct team *team) {
    if (!has_seat(team, team->state)) return false;
    const bool seated = has_seat(team, team->state++);
    if (seated) {
        recruit(pool);
        team->work(team->context);
        team->state &= ~OPEN; /* the work has run out */
    }
    if ((--team->state & (AWAITED | HELPERS)) == AWAITED) wake_sleepers(&team->state, 1);
    return seated;
}

/* Spins first, since a job's next slice comes at once. */
static void await_post(struct pool *pool, unsigned posts) {
    if (spin_while(&pool->posts, posts)) return;
    pool->asleep++;
    sleep_while(&pool->posts, posts);
    pool->asleep--;
}

static void *serve(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "uniqd-cpu");
    fesetenv(FE_DFL_ENV); /* it has inherited the mode of whichever caller started it */
    thread_number = ++pool->numbered;
    for (unsigned posts = pool->posts; !pool->closing; posts = pool->posts) {
        bool helped = false;
        for (unsigned i = 0; i < MAX_TEAMS; i++) helped |= help(pool, &pool->teams[i]);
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
           !pthread_create(&pool->threads[pool->started], NULL, serve, pool))
        pool->started++;
    pthread_mutex_unlock(&pool->starting);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* NULL if the board is full. */
static struct team *post(struct pool *pool, unsigned seats, void (*work)(void *context),
                         void *context) {
    struct team *team = pool->teams;
    while (atomic_fetch_or(&team->state, TAKEN) & TAKEN)
        if (++team == pool->teams + MAX_TEAMS) return NULL;
    team->seats = seats;
    team->work = work;
    team->context = context;
    team->state |= OPEN;
    pool->wanted += seats;
    pool->posts++;
    start_threads(pool, seats);
    recruit(pool);
    return team;
}

static void disband(struct pool *pool, struct team *team) {
    pool->wanted -= team->seats;
    unsigned state = atomic_fetch_and(&team->state, ~OPEN) & ~OPEN;
    while (state & HELPERS && spin_while(&team->state, state)) state = team->state;
    while (state & HELPERS && (state = atomic_fetch_or(&team->state, AWAITED) | AWAITED) & HELPERS)
        sleep_while(&team->state, state);
    team->state &= HELPERS;
}

void pool_run(struct pool *pool, unsigned threads, void (*work)(void *context), void *context) {
    const unsigned seats = MIN(threads - 1, pool->limit - pool->held_back);
    struct team *team = seats ? post(pool, seats, work, context) : NULL;
    work(context);
    if (team) disband(pool, team);
}
