/* Many jobs at once on a GPU: shared scans, and bursts that the persistent kernel runs. */
#include <stdlib.h>

#include "proto/model/names.h"
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/support/dial.h"
#include "tests/support/random.h"

enum { BATCH = 40, SHARED_BYTES = 24 * MIB + 40, BURSTS = 150, BURST = 24, SMALL_BYTES = 100000 };

#define ON_ONE_GPU(gpus_)                                                                          \
    ((struct test_daemon_options){.gpus = (gpus_),                                                 \
                                  .arguments = {"--gpus", "0", "--slice-bytes", "10485760"}})

/* Element i is i % 7 - 3, in a type that the test below can write. */
static void write_cycle(uint8_t *bytes, uniqd_type type) {
    for (uint64_t i = 0; i < SHARED_BYTES / type_size(type); i++) {
        const int64_t integer = (int64_t)(i % 7) - 3;
        const float real = (float)integer;
        const void *value = &integer;
        if (type_kind(type) == KIND_FLOAT) value = (const char *)(&real + 1) - type_size(type);
        memcpy(bytes + i * type_size(type), value, type_size(type));
    }
}

/* The job's count or, for a search, its index. */
static uint64_t answer_in_cycle(const uniqd_job *job) {
    const uniqd_array array = job->input;
    if (job->operation == UNIQD_OP_UNIQUE_COUNT || job->operation == UNIQD_OP_ADJACENT_FIND)
        return array.length;
    const uint64_t start = array.offset / type_size(array.type);
    uint64_t count = 0;
    for (uint64_t i = 0; i < 7; i++) {
        const int64_t x = (int64_t)((start + i) % 7) - 3, y = job->predicate.value.as.i;
        const bool passes[] = {false, x == y, x != y, y > x, y >= x, x > y, x >= y};
        if (!passes[job->predicate.comparison]) continue;
        if (job->operation == UNIQD_OP_FIND) return i;
        count += divide_up(array.length - i, 7);
    }
    return job->operation == UNIQD_OP_FIND ? array.length : count;
}

static void run_batch(struct wire *wire, uniqd_array array, struct rng *rng) {
    uint64_t wanted[BATCH];
    const uint64_t first = wire->last_id + 1;
    for (unsigned i = 0; i < BATCH; i++) {
        uniqd_job job = job_on(UNIQD_ON_GPU, count_job(array));
        job.predicate.comparison = (uniqd_comparison)rng_between(rng, UNIQD_EQ, UNIQD_GE);
        job.predicate.value = (uniqd_scalar){UNIQD_SIGNED, .as.i = (int64_t)rng_below(rng, 9) - 4};
        if (rng_one_in(rng, 2)) job.operation = UNIQD_OP_FIND;
        if (rng_one_in(rng, 5)) {
            job.operation = rng_one_in(rng, 2) ? UNIQD_OP_UNIQUE_COUNT : UNIQD_OP_ADJACENT_FIND;
            job.predicate = (uniqd_predicate){0};
        }
        wanted[i] = answer_in_cycle(&job);
        send_job(wire, job, NO_PAYLOAD);
    }
    const uint64_t cancelled = first + BATCH / 2, cancel = send_cancel(wire, cancelled);
    for (unsigned i = 0; i <= BATCH; i++) {
        const struct reply reply = next_reply(wire);
        if (reply.id == cancel || (reply.id == cancelled && reply.status == UNIQD_E_CANCELLED))
            continue;
        const uniqd_result result = EXPECT_OK(reply).result;
        ck_assert_uint_eq(result.count + result.index, wanted[reply.id - first]);
    }
}

START_TEST(each_query_of_a_shared_scan_gets_its_own_answer) {
    static const uniqd_type types[] = {UNIQD_I8,  UNIQD_I16, UNIQD_BF16,
                                       UNIQD_I32, UNIQD_F32, UNIQD_I64};
    struct wire wire;
    if (!open_on_gpu(&wire, ON_ONE_GPU(_i))) return;
    struct rng rng = rng_for(0);
    const struct shared source = new_shared(&wire, SHARED_BYTES);
    const uniqd_array resident = new_resident(&wire, SHARED_BYTES, UNIQD_ON_GPU);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const uint64_t size = type_size(types[i]), skipped = i % 2;
        write_cycle(source.bytes, types[i]);
        EXPECT_OK(rpc_job(&wire, copy_job(source.array, resident), NO_PAYLOAD));
        run_batch(&wire,
                  (uniqd_array){types[i], SHARED_BYTES / size - skipped, .handle = resident.handle,
                                .offset = skipped * size},
                  &rng);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(searches_in_a_shared_scan_find_their_first_hits) {
    struct wire wire;
    if (!open_on_gpu(&wire, ON_ONE_GPU(_i))) return;
    struct rng rng = rng_for(2);
    const struct shared source = new_shared(&wire, SHARED_BYTES);
    const uniqd_array resident = new_resident(&wire, SHARED_BYTES, UNIQD_ON_GPU);
    for (unsigned i = 0; i < 2 * BATCH; i++)
        source.bytes[i ? rng_below(&rng, SHARED_BYTES) : SHARED_BYTES - 1] =
            (uint8_t)(1 + (i + 1) / 2);
    EXPECT_OK(rpc_job(&wire, copy_job(source.array, resident), NO_PAYLOAD));
    const uint64_t first = wire.last_id + 1;
    for (unsigned i = 0; i < BATCH; i++) {
        uniqd_job job = job_on(UNIQD_ON_GPU, count_job(resident));
        job.operation = UNIQD_OP_FIND;
        job.predicate = (uniqd_predicate){UNIQD_EQ, .value = {UNIQD_SIGNED, .as.i = BATCH - i}};
        send_job(&wire, job, NO_PAYLOAD);
    }
    for (unsigned i = 0; i < BATCH; i++) {
        const struct reply reply = EXPECT_OK(next_reply(&wire));
        ck_assert_ptr_eq(source.bytes + reply.result.index,
                         memchr(source.bytes, (int)(BATCH - (reply.id - first)), SHARED_BYTES));
    }
    close_and_stop(&wire);
}
END_TEST

static const uniqd_operation reductions[] = {UNIQD_OP_COUNT, UNIQD_OP_FIND, UNIQD_OP_UNIQUE_COUNT};

START_TEST(waiting_reductions_read_their_array_once) {
    struct wire wire;
    /* At worst two slices start before the rest arrive, two shared scans take 16 jobs each, and
     * three searches are too few for another. One slice more is a fault. */
    open_on_gpu(&wire, (struct test_daemon_options){
                           .gpus = TEST_SIMULATED_GPUS,
                           .environment = {pausable_gpus(), "UNIQD_SIMULATED_FAULT_AT=8"}});
    const uniqd_array zeros = new_resident(&wire, 8 * MIB, UNIQD_ON_GPU);
    uniqd_job job = job_on(UNIQD_ON_GPU, count_job(zeros));
    job.operation = reductions[_i];
    pause_gpus();
    for (unsigned i = 0; i < BATCH; i++) send_job(&wire, job, NO_PAYLOAD);
    EXPECT_OK(rpc_report(&wire)); /* so all have arrived */
    resume_gpus();
    for (unsigned i = 0; i < BATCH; i++) {
        const uniqd_result result = EXPECT_OK(next_reply(&wire)).result;
        ck_assert(result.count == (job.operation == UNIQD_OP_UNIQUE_COUNT) && !result.found);
    }
    close_and_stop(&wire);
}
END_TEST

START_TEST(counts_by_row_share_no_scan) {
    struct wire wire;
    open_on_gpu(&wire, ON_ONE_GPU(TEST_SIMULATED_GPUS));
    const struct shared source = new_shared(&wire, SHARED_BYTES);
    struct shared counts[BATCH];
    memset(source.bytes, 1, SHARED_BYTES);
    for (unsigned i = 0; i < BATCH; i++) counts[i] = new_shared(&wire, 2 * sizeof(uint64_t));
    for (unsigned i = 0; i < BATCH; i++) {
        uniqd_job job = job_on(UNIQD_ON_CPU, count_job(source.array));
        job.row_length = SHARED_BYTES / 2;
        job.row_counts = (uniqd_array){UNIQD_U64, 2, .handle = counts[i].array.handle};
        send_job(&wire, job, NO_PAYLOAD);
    }
    for (unsigned i = 0; i < BATCH; i++)
        ck_assert_uint_eq(EXPECT_OK(next_reply(&wire)).result.count, SHARED_BYTES);
    const uint64_t wanted[] = {SHARED_BYTES / 2, SHARED_BYTES / 2};
    for (unsigned i = 0; i < BATCH; i++) ck_assert_mem_eq(counts[i].bytes, wanted, sizeof wanted);
    close_and_stop(&wire);
}
END_TEST

/* Generates a small job on the resident array, applies it to the host model, and gives its count or
 * index. */
static uint64_t random_job(uniqd_array resident, uint8_t *model, struct rng *rng, uniqd_job *out) {
    const uint64_t start = rng_below(rng, 40),
                   length = rng_between(rng, 1, SMALL_BYTES / 2 - start);
    const uniqd_array part = bytes_at(resident.handle, start, length);
    uint8_t *bytes = model + start;
    uniqd_job job = job_on(UNIQD_ON_GPU, count_job(part));
    uint64_t answer = 0;
    if (rng_one_in(rng, 4)) {
        /* Over what the others read, so that a stale cache would show. */
        job.operation = UNIQD_OP_UNIQUE;
        job.input.offset = SMALL_BYTES / 2 + rng_below(rng, start + 1);
        job.output = part;
        const uint8_t *from = model + job.input.offset;
        for (uint64_t i = 0; i < length; i++)
            if (!i || from[i] != from[i - 1]) bytes[answer++] = from[i];
    } else if (rng_one_in(rng, 3)) {
        job.operation = UNIQD_OP_MISMATCH;
        job.other = bytes_at(resident.handle, SMALL_BYTES / 2, length);
        while (answer < length && bytes[answer] == model[SMALL_BYTES / 2 + answer]) answer++;
    } else {
        for (uint64_t i = 0; i < length; i++) answer += bytes[i] != 0;
    }
    *out = job;
    return answer;
}

static void run_burst(struct wire *wire, const uniqd_job *jobs, const uint64_t *wanted,
                      unsigned count) {
    const uint64_t first = wire->last_id + 1;
    for (unsigned i = 0; i < count; i++) send_job(wire, jobs[i], NO_PAYLOAD);
    for (unsigned i = 0; i < count; i++) {
        const struct reply reply = EXPECT_OK(next_reply(wire));
        ck_assert_uint_eq(reply.result.count + reply.result.index, wanted[reply.id - first]);
    }
}

START_TEST(bursts_see_arrays_that_are_rewritten_and_freed) {
    struct wire wire;
    if (!open_on_gpu(&wire, ON_ONE_GPU(_i))) return;
    struct rng rng = rng_for(1);
    uint8_t *model = test_alloc(SMALL_BYTES);
    for (unsigned burst = 0; burst < (_i == TEST_REAL_GPUS ? BURSTS : BURSTS / 10); burst++) {
        const uniqd_array resident = new_resident(&wire, SMALL_BYTES, UNIQD_ON_GPU);
        for (size_t i = 0; i < SMALL_BYTES; i++) model[i] = (uint8_t)rng_below(&rng, 2 + burst % 5);
        EXPECT_OK(rpc_job(&wire, copy_job(bytes_at(0, 0, SMALL_BYTES), resident),
                          (struct iovec){model, SMALL_BYTES}));
        uint64_t wanted[BURST];
        uniqd_job *jobs = test_alloc(BURST * sizeof *jobs);
        for (unsigned i = 0; i < BURST; i++)
            wanted[i] = random_job(resident, model, &rng, &jobs[i]);
        usleep(burst % 3 * 1000); /* the persistent kernel does not run just after a free */
        run_burst(&wire, jobs, wanted, BURST);
        free(jobs);
        EXPECT_OK(rpc_release(&wire, resident.handle));
    }
    free(model);
    close_and_stop(&wire);
}
END_TEST

/* The persistent kernel gives each of its blocks a chunk of a longer count or search. */
enum { CHUNK_BYTES = 64 * KIB, CHUNKS = 4, IN_TAIL = CHUNKS + 1, PAST_END, SPLIT_BURST = 60 };

/* The value n is in chunk n - 1 and in each later one, whichever job's start they count from. */
static void place_hits(uint8_t *model, uint64_t length, uint64_t chunk, struct rng *rng) {
    memset(model, 0, length);
    for (unsigned value = 1; value <= CHUNKS; value++)
        for (uint64_t start = (value - 1) * chunk; start < length; start += chunk) {
            const uint64_t index = start + rng_between(rng, SPLIT_BURST, chunk - 1);
            if (index < length) model[index] = (uint8_t)value;
        }
    model[length - 1] = IN_TAIL;
    model[length] = PAST_END;
}

/* Job i starts at element i, so that none share a scan. Some are too short to be split. */
static uint64_t split_job(uniqd_array whole, const uint8_t *model, unsigned i, uniqd_job *out) {
    const uint64_t length = i % 7 == 6 ? 1000 : whole.length - i;
    const uint8_t value = (uint8_t)(1 + i / 3 % PAST_END), *from = model + i;
    *out = job_on(UNIQD_ON_GPU, count_job((uniqd_array){whole.type, length, .handle = whole.handle,
                                                        .offset = i * type_size(whole.type)}));
    out->operation = reductions[i % 3];
    const bool counts_runs = out->operation == UNIQD_OP_UNIQUE_COUNT;
    out->predicate = (uniqd_predicate){UNIQD_EQ, .value = {UNIQD_SIGNED, .as.i = value}};
    if (counts_runs) out->predicate = (uniqd_predicate){0};
    uint64_t count = 0;
    for (uint64_t at = 0; at < length; at++) {
        count += counts_runs ? !at || from[at] != from[at - 1] : from[at] == value;
        if (count && out->operation == UNIQD_OP_FIND) return at;
    }
    return out->operation == UNIQD_OP_FIND ? length : count;
}

START_TEST(bursts_find_hits_in_every_chunk_and_the_tail) {
    static const uniqd_type types[] = {UNIQD_U8, UNIQD_U16, UNIQD_U32, UNIQD_U64};
    /* Past a chunk, the jobs' different starts also give lengths on both sides of its end. */
    static const uint64_t sizes[] = {CHUNK_BYTES + 24,     100000, 2 * CHUNK_BYTES + 24, 150000,
                                     3 * CHUNK_BYTES + 24, 250000, CHUNKS * CHUNK_BYTES};
    enum { BYTES = CHUNKS * CHUNK_BYTES + sizeof(uint64_t), REPEATS = 4 };
    struct wire wire;
    if (!open_on_gpu(&wire, ON_ONE_GPU(_i))) return;
    struct rng rng = rng_for(3);
    const struct shared source = new_shared(&wire, BYTES);
    const uniqd_array resident = new_resident(&wire, BYTES, UNIQD_ON_GPU);
    uint8_t *model = test_alloc(BYTES);
    uniqd_job *jobs = test_alloc(SPLIT_BURST * sizeof *jobs);
    for (size_t round = 0; round < COUNT_OF(types) * COUNT_OF(sizes); round++) {
        const uniqd_type type = types[round % COUNT_OF(types)];
        const uint64_t width = type_size(type), length = sizes[round / COUNT_OF(types)] / width;
        place_hits(model, length, CHUNK_BYTES / width, &rng);
        memset(source.bytes, 0, BYTES);
        for (uint64_t i = 0; i <= length; i++) source.bytes[i * width] = model[i];
        EXPECT_OK(rpc_job(&wire, copy_job(source.array, resident), NO_PAYLOAD));
        const uniqd_array whole = {type, length, .handle = resident.handle};
        uint64_t wanted[SPLIT_BURST];
        for (unsigned i = 0; i < SPLIT_BURST; i++) wanted[i] = split_job(whole, model, i, &jobs[i]);
        for (unsigned repeat = 0; repeat < (_i == TEST_REAL_GPUS ? REPEATS : 1); repeat++) {
            usleep(2000); /* the last persistent kernel exits, and any back-off ends */
            run_burst(&wire, jobs, wanted, SPLIT_BURST);
        }
    }
    free(jobs);
    free(model);
    close_and_stop(&wire);
}
END_TEST

void add_batching_tests(Suite *suite, TCase *real) {
    TCase *tcase = test_case(suite, "batching");
    add_for_both_gpus(tcase, real, each_query_of_a_shared_scan_gets_its_own_answer);
    add_for_both_gpus(tcase, real, bursts_see_arrays_that_are_rewritten_and_freed);
    add_for_both_gpus(tcase, real, bursts_find_hits_in_every_chunk_and_the_tail);
    add_for_both_gpus(tcase, real, searches_in_a_shared_scan_find_their_first_hits);
    test_add_rows(tcase, waiting_reductions_read_their_array_once, reductions);
    tcase_add_test(tcase, counts_by_row_share_no_scan);
}
