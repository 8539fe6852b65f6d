/* The fork-join pool and the chained scan. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/cpu/chained_scan.h"
#include "kernels/cpu/pool.h"
#include "tests/support/harness.h"

struct rendezvous {
    pthread_t caller;
    pthread_barrier_t everyone;
    atomic_uint finished, open_to_signals;
};

/* Helpers finish well after the caller, which has to sleep for them. */
static void rendezvous_and_finish(void *context) {
    struct rendezvous *rendezvous = context;
    pthread_barrier_wait(&rendezvous->everyone);
    if (!pthread_equal(pthread_self(), rendezvous->caller)) usleep(2000);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    rendezvous->open_to_signals += !sigismember(&blocked, SIGTERM);
    rendezvous->finished++;
}

static const struct {
    const char *name;
    unsigned size, held_back, asked, want;
} teams[] = {
    {"a pool of the caller alone", 1, 0, 8, 1},
    {"one asked for", 8, 0, 1, 1},
    {"part of the pool", 8, 0, 3, 3},
    {"more than the pool has", 4, 0, 100, 4},
    {"some held back", 8, 2, 100, 6},
    {"all held back", 2, 2, 2, 1},
    {"many, who wake each other", 40, 0, 40, 40},
};

START_TEST(a_team_fills_and_is_awaited) {
    struct pool *pool = pool_new(teams[_i].size);
    pool_hold_back(pool, teams[_i].held_back);
    for (int round = 0; round < 5; round++) {
        struct rendezvous rendezvous = {.caller = pthread_self()};
        pthread_barrier_init(&rendezvous.everyone, NULL, teams[_i].want);
        pool_run(pool, teams[_i].asked, rendezvous_and_finish, &rendezvous);
        ck_assert_msg(rendezvous.finished == teams[_i].want, "%s: %u finished", teams[_i].name,
                      rendezvous.finished);
        ck_assert_uint_eq(rendezvous.open_to_signals, 1);
        pthread_barrier_destroy(&rendezvous.everyone);
        usleep(1000); /* so that the next round finds them asleep */
    }
    pool_free(pool);
}
END_TEST

enum { CHUNKS = 64 };

struct sums {
    struct chain *chain;
    bool delays;
    atomic_uint tickets;
    uint64_t offsets[CHUNKS];
};

/* Chunk n counts n. A delay makes those behind it go to sleep. */
static void add_up(void *context) {
    struct sums *sums = context;
    struct chain_cursor cursor = {0};
    for (unsigned chunk = sums->tickets++; chunk < CHUNKS; chunk = sums->tickets++) {
        if (sums->delays && chunk % 16 == 0) usleep(200);
        chain_publish(sums->chain, chunk, chunk, 0);
        chain_advance(sums->chain, &cursor, chunk);
        sums->offsets[chunk] = cursor.offset;
    }
}

/* Gives NULL unless an offset was wrong. */
static void *add_up_repeatedly(void *pool) {
    for (unsigned round = 0; round < 1000; round++) {
        struct sums sums = {.chain = calloc(CHUNKS, sizeof(struct chain)),
                            .delays = round % 8 == 0};
        pool_run(pool, 1 + round % 11, add_up, &sums);
        free(sums.chain);
        for (uint64_t chunk = 0; chunk < CHUNKS; chunk++)
            if (sums.offsets[chunk] != chunk * (chunk - 1) / 2) return pool;
    }
    return NULL;
}

START_TEST(callers_share_a_pool_and_get_their_own_offsets) {
    struct pool *pool = pool_new(8);
    pthread_t callers[4];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, add_up_repeatedly, pool), 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        void *failure;
        pthread_join(callers[i], &failure);
        ck_assert_ptr_null(failure);
    }
    pool_free(pool);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu pool");
    TCase *pool = test_case(suite, "pool");
    test_add_rows(pool, a_team_fills_and_is_awaited, teams);
    tcase_add_test(pool, callers_share_a_pool_and_get_their_own_offsets);
    return suite;
}
