/* Callers post teams with empty seats, and idle threads take the seats of the oldest. */
#include "kernels/cpu/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "kernels/cpu/spin.h"

/* Lives on its caller's stack. */
struct team {
    TAILQ_ENTRY(team) link; /* listed while it has seats */
    void (*work)(void *context);
    void *context;
    unsigned seats;
    atomic_uint helpers; /* now inside work() */
};

/* The lock guards every change, teams' too. The atomics are so that they can be spun on. */
struct pool {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    TAILQ_HEAD(, team) teams;
    atomic_uint posts;
    bool closing;
    unsigned started, limit;
    pthread_t threads[];
};

struct pool *pool_new(unsigned threads) {
    struct pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool) return NULL;
    /* Adaptive, as all the helpers come for it at once and each holds it only for a moment. */
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pool->posted = pool->left = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    TAILQ_INIT(&pool->teams);
    pool->limit = threads - 1;
    return pool;
}

void pool_free(struct pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->posted);
    for (unsigned i = 0; i < pool->started; i++) pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->left);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* Whoever arrives wakes two more, so that no one thread pays for waking them all. */
static void unlock_and_recruit(struct pool *pool, unsigned seats) {
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < MIN(seats, 2); i++) pthread_cond_signal(&pool->posted);
}

static void withdraw(struct pool *pool, struct team *team) {
    TAILQ_REMOVE(&pool->teams, team, link);
    team->seats = 0;
}

static void help(struct pool *pool, struct team *team) {
    team->helpers++;
    if (!--team->seats) withdraw(pool, team);
    unlock_and_recruit(pool, team->seats);
    team->work(team->context);
    pthread_mutex_lock(&pool->lock);
    if (team->seats) withdraw(pool, team); /* the work has run out */
    /* The team may be gone from the moment it has no helpers. */
    if (!--team->helpers) pthread_cond_broadcast(&pool->left);
}

/* Spins first, since a job's next slice comes at once. */
static void await_post(struct pool *pool) {
    const unsigned posts = pool->posts;
    pthread_mutex_unlock(&pool->lock);
    spin_while(&pool->posts, posts);
    pthread_mutex_lock(&pool->lock);
    while (TAILQ_EMPTY(&pool->teams) && !pool->closing)
        pthread_cond_wait(&pool->posted, &pool->lock);
}

static void *serve(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "uniqd-cpu");
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (TAILQ_EMPTY(&pool->teams)) await_post(pool);
        else help(pool, TAILQ_FIRST(&pool->teams));
    }
    pthread_mutex_unlock(&pool->lock);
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
    while (pool->started < wanted &&
           !pthread_create(&pool->threads[pool->started], NULL, serve, pool))
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(struct pool *pool, struct team *team) {
    pthread_mutex_lock(&pool->lock);
    start_threads(pool, team->seats);
    TAILQ_INSERT_TAIL(&pool->teams, team, link);
    pool->posts++;
    unlock_and_recruit(pool, team->seats);
}

static void disband(struct pool *pool, struct team *team) {
    pthread_mutex_lock(&pool->lock);
    if (team->seats) withdraw(pool, team);
    pthread_mutex_unlock(&pool->lock);

    unsigned helpers = team->helpers;
    while (helpers && spin_while(&team->helpers, helpers)) helpers = team->helpers;
    if (!helpers) return;
    pthread_mutex_lock(&pool->lock);
    while (team->helpers) pthread_cond_wait(&pool->left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void pool_run(struct pool *pool, unsigned threads, void (*work)(void *context), void *context) {
    struct team team = {.work = work, .context = context, .seats = MIN(threads - 1, pool->limit)};
    const bool has_seats = team.seats > 0;
    if (has_seats) post(pool, &team);
    work(context);
    if (has_seats) disband(pool, &team);
}
