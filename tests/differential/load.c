/* The race in which a later block overwrites what an earlier one has not yet read. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/differential/case_sets.h"
#include "tests/differential/guarded_array.h"

enum { LOADERS = 3, LOAD_BYTES = 4 * MIB, KEYS = 1 << 20 };

struct loader {
    const struct target *target;
    pthread_t thread;
    pthread_barrier_t *started;
    const atomic_bool *stop;
};

/* Compacts an array of zeros, which has one run. */
static void *keep_busy(void *argument) {
    const struct loader *loader = argument;
    const struct target *target = loader->target;
    uniqd_client *client = target_connect(target, TEST_UNIX);
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .on = target->backend->on);
    MUST(storage_alloc(client, target->native_storage, UNIQD_U8, LOAD_BYTES, &job.input, &err));
    job.output = job.input;
    pthread_barrier_wait(loader->started);
    do {
        uniqd_result result;
        MUST(uniqd_run(client, &job, &result, &err));
        if (result.count != 1) ck_abort_msg("a loading client got a wrong count");
    } while (!atomic_load(loader->stop));
    uniqd_close(client);
    return NULL;
}

static void try_pairs_of_keys(struct target *target, bool with_values) {
    struct job_case job_case = {.name = "keys i / 2 under load",
                                .job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE),
                                .in_place = ROLE_BIT(OUTPUT)};
    const struct test_dtype word = NUMBER(U32);
    job_case_add_array(&job_case, ROLE_INPUT, word, KEYS);
    job_case_add_array(&job_case, ROLE_OUTPUT, word, KEYS);
    uint32_t *keys = job_case.job.input.data;
    for (uint32_t i = 0; i < KEYS; i++) keys[i] = i / 2;
    if (with_values) {
        job_case.in_place |= ROLE_BIT(CARRIED);
        job_case_add_array(&job_case, ROLE_CARRY, word, KEYS);
        job_case_add_array(&job_case, ROLE_CARRIED, word, KEYS);
        uint32_t *values = job_case.job.carry.data;
        for (uint32_t i = 0; i < KEYS; i++) values[i] = i;
    }
    const uint64_t repeats = is_real_gpu(target) ? test_rounds() : divide_up(rounds_for(target), 4);
    for (uint64_t i = 0; i < repeats; i++)
        target_run(target, &job_case, TEST_UNIX, target->native_storage);
    job_case_free(&job_case);
}

void try_in_place_under_load(struct target *target) {
    atomic_bool stop = false;
    pthread_barrier_t started;
    pthread_barrier_init(&started, NULL, LOADERS + 1);
    struct loader loaders[LOADERS];
    for (size_t i = 0; i < LOADERS; i++) {
        loaders[i] = (struct loader){.target = target, .started = &started, .stop = &stop};
        ck_assert_int_eq(pthread_create(&loaders[i].thread, NULL, keep_busy, &loaders[i]), 0);
    }
    pthread_barrier_wait(&started);
    try_pairs_of_keys(target, false);
    try_pairs_of_keys(target, true);
    atomic_store(&stop, true);
    for (size_t i = 0; i < LOADERS; i++) pthread_join(loaders[i].thread, NULL);
    pthread_barrier_destroy(&started);
}
