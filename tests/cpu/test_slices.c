/* The contract of kernels/backend/slice.h, for each instruction set, alone and on the pool. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/parallel.h"
#include "tests/cpu/random_slices.h"

static const enum cpu_isa isas[] = {CPU_PORTABLE, CPU_AVX2, CPU_AVX512};

static void try_every_source_and_sink(struct backend *cpu, struct rng *rng, unsigned width,
                                      uint64_t length) {
    for (enum source source = SOURCE_ELEMENT; source <= SOURCE_NEIGHBOURS; source++)
        for (enum sink sink = SINK_COUNT; sink <= SINK_COMPACT; sink++)
            try_slice(cpu, rng, source, sink, width, length);
}

START_TEST(every_short_length) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (unsigned width = 1; width <= 8; width *= 2)
        for (uint64_t length = 1; length <= 200; length++)
            try_every_source_and_sink(cpu, &rng, width, length);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(lengths_around_blocks) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (unsigned width = 1; width <= 8; width *= 2)
        for (uint64_t bytes = KIB; bytes <= 64 * KIB; bytes *= 2)
            for (uint64_t length = bytes / width - 1; length <= bytes / width + 2; length++)
                try_every_source_and_sink(cpu, &rng, width, length);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(lengths_for_the_pool) {
    struct backend *cpu = open_cpu(isas[_i], 4);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (unsigned width = 1; width <= 8; width *= 2)
        try_every_source_and_sink(cpu, &rng, width,
                                  3 * SHARE_BYTES / width + rng_below(&rng, 3) - 1);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(compactions_that_write_past_the_caches) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (int round = 0; round < 4; round++)
        try_slice(cpu, &rng, SOURCE_NEIGHBOURS, SINK_COMPACT, 8, cpu->slice_bytes / 16 + round);
    cpu->ops->close(cpu);
}
END_TEST

static void *compact_repeatedly(void *cpu) {
    static atomic_uint callers;
    struct rng rng = rng_for(callers++);
    for (int round = 0; round < 6; round++)
        try_slice(cpu, &rng, SOURCE_NEIGHBOURS, SINK_COMPACT, 8, 8 * SHARE_BYTES / 8 + round);
    return NULL;
}

START_TEST(compactions_from_several_callers_with_more_threads_than_cores) {
    struct backend *cpu = open_cpu(CPU_BEST, 64);
    pthread_t callers[4];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, compact_repeatedly, cpu), 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++) pthread_join(callers[i], NULL);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(the_earliest_of_many_hits_is_first) {
    struct backend *cpu = open_cpu(CPU_BEST, 8);
    const uint64_t length = UINT64_C(8) * SHARE_BYTES;
    char *bytes = test_alloc(length);
    const struct slice slice = {.predicate = {.width = 1, .negate = true},
                                .sink = SINK_FIRST,
                                .length = length,
                                .a = bytes};
    ck_assert_uint_eq(run_slice(cpu, &slice).first, NO_HIT);
    for (uint64_t end = length; end; end -= CHUNK_BYTES) {
        const uint64_t hits[] = {end - 1, end - CHUNK_BYTES};
        for (size_t i = 0; i < COUNT_OF(hits); i++) {
            bytes[hits[i]] = 1;
            ck_assert_uint_eq(run_slice(cpu, &slice).first, hits[i]);
        }
    }
    free(bytes);
    cpu->ops->close(cpu);
}
END_TEST

struct racing_writer {
    volatile char *bytes;
    uint64_t length;
    atomic_bool stop;
};

__attribute__((no_sanitize("thread"))) static void *write_at_random(void *argument) {
    struct racing_writer *writer = argument;
    struct rng rng = rng_for(0);
    while (!writer->stop)
        writer->bytes[rng_below(&rng, writer->length)] = rng_one_in(&rng, 2) ? 'a' : 'b';
    return NULL;
}

/* Each round follows a compaction of other bytes, which scratch memory may still hold. */
static void compact_while_changing(struct backend *cpu, const char *changing, uint64_t length) {
    char *secret = memset(test_alloc(length), 's', length), *out = test_alloc(length + 1);
    for (int round = 0; round < 10; round++) {
        struct slice slice = {.predicate = {.width = 1, .negate = true},
                              .sink = SINK_COMPACT,
                              .length = length,
                              .a = secret,
                              .out = out,
                              .capacity = length};
        ck_assert_uint_eq(run_slice(cpu, &slice).count, length);
        memset(out, '.', length);
        slice.predicate = (struct predicate){.source = SOURCE_NEIGHBOURS, .width = 1};
        slice.a = changing;
        const uint64_t count = run_slice(cpu, &slice).count;
        ck_assert_uint_eq(strspn(out, "ab"), count);
        ck_assert_uint_eq(strspn(out + count, "."), length - count);
    }
    free(secret);
    free(out);
}

START_TEST(changing_input_gives_only_its_own_elements) {
    struct backend *cpu = open_cpu(isas[_i], 4);
    if (!cpu) return;
    const uint64_t lengths[] = {100001, 3 * SHARE_BYTES + 1};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const struct guarded_buffer input = guarded_new(lengths[i], true);
        struct racing_writer writer = {memset(input.data, 'a', lengths[i]), lengths[i], false};
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, write_at_random, &writer), 0);
        compact_while_changing(cpu, input.data, lengths[i]);
        writer.stop = true;
        pthread_join(thread, NULL);
        guarded_free(input);
    }
    cpu->ops->close(cpu);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu slices");
    TCase *alone = test_case(suite, "alone"), *threads = test_case(suite, "threads");
    test_add_rows(alone, every_short_length, isas);
    test_add_rows(alone, lengths_around_blocks, isas);
    test_add_rows(alone, compactions_that_write_past_the_caches, isas);
    test_add_rows(threads, lengths_for_the_pool, isas);
    tcase_add_test(threads, compactions_from_several_callers_with_more_threads_than_cores);
    tcase_add_test(threads, the_earliest_of_many_hits_is_first);
    test_add_rows(test_case(suite, "races"), changing_input_gives_only_its_own_elements, isas);
    return suite;
}
