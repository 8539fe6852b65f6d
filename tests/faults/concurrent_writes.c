/* A client that overwrites its inputs, offsets and outputs while the daemon works on them. The
 * answer may be anything, but nothing else may be touched, and the next job must be right. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/faults/cases.h"
#include "tests/faults/common.h"

enum { LENGTH = 1 << 18, ROW = 64, ROWS = LENGTH / ROW, GUARD = 512, GUARD_BYTE = 0x5a };

#define FAR_APART UINT64_C(0x9e3779b97f4a7c15)

/* What a job makes of the input's numbers. */
enum input_form {
    AS_NUMBERS,
    AS_EACH,       /* two halves */
    AS_NULLABLE,   /* with validity bits */
    AS_WHOLE_ROWS, /* between the offsets */
    AS_TEXT,       /* their bytes between the offsets, with validity bits */
    AS_TABLE,      /* two such columns */
};

/* Element i is i / 2 % keys * step, so the keys decide distinct's route. */
static const struct overwrite_case {
    const char *name;
    uniqd_operation operation;
    uint32_t keys;
    uint64_t step, count;
    bool has_rows, is_in_place, is_plain;
    bool is_unsorted; /* and has a minimum count */
    bool is_wide;     /* two numbers make a key */
    bool has_set;     /* which is the first half of the numbers, or all of the text */
    enum input_form form;
    const char *expression;
} examples[] = {
    {"unique", UNIQD_OP_UNIQUE, 1024, 1, LENGTH / 2, .is_plain = true},
    {"unique in place", UNIQD_OP_UNIQUE, 1024, 1, LENGTH / 2, .is_in_place = true,
     .is_plain = true},
    {"unique with every output", UNIQD_OP_UNIQUE, 1024, 1, .count = LENGTH / 2},
    {"select", UNIQD_OP_SELECT, 2, 1, .count = LENGTH / 2},
    {"select in place", UNIQD_OP_SELECT, 2, 1, LENGTH / 2, .is_in_place = true, .is_plain = true},
    {"distinct by histogram", UNIQD_OP_DISTINCT, 1024, 1, .count = 1024},
    {"distinct by table", UNIQD_OP_DISTINCT, 1024, FAR_APART, .count = 1024},
    {"distinct by sort", UNIQD_OP_DISTINCT, LENGTH / 2, FAR_APART, .count = LENGTH / 2},
    {"rows of unique", UNIQD_OP_UNIQUE, 1024, 1, LENGTH / 2, .has_rows = true},
    {"rows of select", UNIQD_OP_SELECT, 2, 1, LENGTH / 2, .has_rows = true},
    {"rows of distinct by histogram", UNIQD_OP_DISTINCT, 4, 1, 4 * ROWS, .has_rows = true},
    {"rows of distinct by hashing", UNIQD_OP_DISTINCT, 4, FAR_APART, 4 * ROWS, .has_rows = true},
    {"unsorted distinct", UNIQD_OP_DISTINCT, LENGTH / 4, FAR_APART, LENGTH / 4,
     .is_unsorted = true},
    {"distinct of wide keys", UNIQD_OP_DISTINCT, LENGTH / 16, FAR_APART, LENGTH / 16,
     .is_wide = true},
    {"select by a set", UNIQD_OP_SELECT, LENGTH / 2, FAR_APART, LENGTH / 2, .has_set = true},
    {"count of many arrays", UNIQD_OP_COUNT, 2, 1, LENGTH / 2, .form = AS_EACH},
    {"distinct of nullable numbers", UNIQD_OP_DISTINCT, 1024, FAR_APART, 1024, .form = AS_NULLABLE},
    {"distinct of whole rows", UNIQD_OP_DISTINCT, LENGTH / 4, FAR_APART, ROWS / 2,
     .form = AS_WHOLE_ROWS},
    {"distinct of text", UNIQD_OP_DISTINCT, ROWS, FAR_APART, ROWS / 4, .form = AS_TEXT},
    {"unsorted distinct of text", UNIQD_OP_DISTINCT, 64, FAR_APART, 16, .is_unsorted = true,
     .form = AS_TEXT},
    {"distinct of a table", UNIQD_OP_DISTINCT, ROWS, FAR_APART, ROWS / 4, .form = AS_TABLE},
    {"unsorted distinct of a table", UNIQD_OP_DISTINCT, ROWS, FAR_APART, ROWS / 4,
     .is_unsorted = true, .form = AS_TABLE},
    {"select by a set of text", UNIQD_OP_SELECT, ROWS, FAR_APART, ROWS, .has_set = true,
     .form = AS_TEXT},
    {"select by a literal", UNIQD_OP_SELECT, ROWS, FAR_APART, ROWS, .form = AS_TEXT,
     .expression = "x[0] != 'Oslo'"},
    {"select by two texts", UNIQD_OP_SELECT, ROWS, FAR_APART, ROWS, .form = AS_TABLE,
     .expression = "x[0] == x[1]"},
    {"diff of text", UNIQD_OP_DIFF, ROWS, FAR_APART, 0, .form = AS_TEXT},
};

enum part {
    INPUT,
    OFFSETS,
    VALIDITY,
    OUTPUT,
    COUNTS,
    INDICES,
    INVERSE,
    OUTPUT_OFFSETS,
    ROW_COUNTS,
    PARTS
};

static const uint64_t lengths[PARTS] = {LENGTH,     ROWS + 1, LENGTH / 64, LENGTH / 2, LENGTH / 2,
                                        LENGTH / 2, LENGTH,   ROWS + 1,    ROWS};

/* One shared array of u64, in which guards surround each part. */
struct guarded_arena {
    uniqd_client *client;
    uniqd_array parts[PARTS];
};

static struct guarded_arena new_arena(uniqd_client *client) {
    uint64_t starts[PARTS], length = GUARD;
    for (enum part part = 0; part < PARTS; part++) {
        starts[part] = length;
        length += lengths[part] + GUARD;
    }
    struct guarded_arena arena = {.client = client};
    uniqd_array whole;
    MUST(uniqd_alloc_shared(client, UNIQD_U64, length, &whole, &err));
    memset(whole.data, GUARD_BYTE, length * sizeof(uint64_t));
    for (enum part part = 0; part < PARTS; part++)
        arena.parts[part] = uniqd_subarray(whole, starts[part], lengths[part]);
    return arena;
}

static uint64_t *words_of(const struct guarded_arena *arena, enum part part) {
    return arena->parts[part].data;
}

static void expect_guards_whole(const struct guarded_arena *arena,
                                const struct overwrite_case *example) {
    char guard[GUARD * sizeof(uint64_t)];
    memset(guard, GUARD_BYTE, sizeof guard);
    for (enum part part = 0; part < PARTS; part++)
        if (memcmp(words_of(arena, part) - GUARD, guard, sizeof guard) != 0 ||
            memcmp(words_of(arena, part) + lengths[part], guard, sizeof guard) != 0)
            ck_abort_msg("%s wrote beside part %d", example->name, part);
}

static uniqd_array in_pairs(uniqd_array words) {
    static const uniqd_field both = {NULL, UNIQD_U64, 0, 2};
    static const uniqd_record pair = {2 * sizeof(uint64_t), 1, &both};
    words.type = UNIQD_RECORD;
    words.record = &pair;
    words.length /= 2;
    return words;
}

enum { MAX_CHILDREN = 5 };

static uniqd_array zip_of(const uniqd_array *parts, enum input_form form,
                          uniqd_array children[MAX_CHILDREN]) {
    static const uniqd_field number_fields[] = {{.type = UNIQD_U64}, {NULL, UNIQD_MISSING, 8, 0}};
    static const uniqd_field text_fields[] = {{.type = UNIQD_TEXT},
                                              {.type = UNIQD_OFFSETS},
                                              {NULL, UNIQD_MISSING, 8, 0},
                                              {NULL, UNIQD_TEXT, 4, 0},
                                              {.type = UNIQD_OFFSETS}};
    static const uniqd_record nullable = {16, 2, number_fields}, text = {12, 3, text_fields},
                              table = {12, 5, text_fields};
    if (form == AS_NULLABLE) {
        children[0] = parts[INPUT];
        children[1] = uniqd_view(UNIQD_BITS, parts[VALIDITY].data, LENGTH / 8);
        return uniqd_zip(&nullable, children);
    }
    children[0] = children[3] = uniqd_view(UNIQD_U8, parts[INPUT].data, LENGTH);
    children[1] = children[4] = parts[OFFSETS];
    children[2] = uniqd_view(UNIQD_BITS, parts[VALIDITY].data, ROWS / 8);
    return uniqd_zip(form == AS_TEXT ? &text : &table, children);
}

/* For a job that has its operation, place and options. */
static uniqd_job in_other_form(uniqd_job job, const uniqd_array *parts,
                               const struct overwrite_case *example,
                               uniqd_array children[MAX_CHILDREN]) {
    job.output = (uniqd_array){0};
    if (example->form == AS_EACH) {
        children[0] = uniqd_subarray(job.input, 0, LENGTH / 2);
        children[1] = uniqd_subarray(job.input, LENGTH / 2, LENGTH / 2);
        job.input = uniqd_each(children, 2);
        job.results = uniqd_view_results(parts[OUTPUT].data, 2);
        return job;
    }
    job.indices = parts[INDICES];
    if (job.operation == UNIQD_OP_DISTINCT) {
        job.counts = parts[COUNTS];
        job.inverse = parts[example->form == AS_NULLABLE ? INVERSE : ROW_COUNTS];
    }
    if (example->form == AS_WHOLE_ROWS) {
        job.whole_rows = true;
        job.offsets = parts[OFFSETS];
        job.output = parts[INVERSE]; /* the only other part of the input's length */
        job.output_offsets = parts[OUTPUT_OFFSETS];
        return job;
    }
    job.input = zip_of(parts, example->form, children);
    if (example->has_set) job.set = job.input;
    if (job.operation == UNIQD_OP_DIFF) job.other = job.input;
    job.predicate.text = example->expression;
    return job;
}

static uniqd_job set_up(const struct guarded_arena *arena, const struct overwrite_case *example,
                        uniqd_place on, uniqd_array children[MAX_CHILDREN]) {
    for (uint64_t i = 0; i < LENGTH; i++)
        words_of(arena, INPUT)[i] = (i / 2 & (example->keys - 1)) * example->step;
    for (uint64_t i = 0; i <= ROWS; i++) words_of(arena, OFFSETS)[i] = i * ROW;
    memset(words_of(arena, VALIDITY), 0xff, LENGTH / 8);
    const uniqd_array *parts = arena->parts;
    uniqd_job job = UNIQD_JOB(.operation = example->operation, .input = parts[INPUT], .on = on,
                              .output = parts[example->is_in_place ? INPUT : OUTPUT]);
    if (example->is_plain) return job;
    job.unsorted = example->is_unsorted;
    job.min_count = example->is_unsorted ? 2 : 0;
    if (example->form) return in_other_form(job, parts, example, children);
    if (example->has_set) job.set = uniqd_subarray(job.input, 0, LENGTH / 2);
    if (example->is_wide) {
        job.input = in_pairs(job.input);
        job.output = in_pairs(job.output);
    }
    job.indices = parts[INDICES];
    if (example->operation != UNIQD_OP_SELECT) {
        job.counts = parts[COUNTS];
        job.inverse = parts[INVERSE];
    }
    if (example->has_rows) {
        job.offsets = parts[OFFSETS];
        job.output_offsets = parts[OUTPUT_OFFSETS];
        job.row_counts = parts[ROW_COUNTS];
    }
    return job;
}

/* Gives how long it took. */
static uint64_t run_undisturbed(const struct guarded_arena *arena,
                                const struct overwrite_case *example, uniqd_place on) {
    uniqd_array children[MAX_CHILDREN];
    const uniqd_job job = set_up(arena, example, on, children);
    const uint64_t start = now_us();
    uniqd_result result;
    MUST(uniqd_run(arena->client, &job, &result, &err));
    ck_assert_msg(result.count == example->count, "%s gave a wrong count", example->name);
    return now_us() - start;
}

/* Wild offsets end a job that has not yet copied them, so some rounds leave those alone. */
static void overwrite_at_random(const struct guarded_arena *arena, bool keeps_offsets,
                                struct rng *rng) {
    for (int i = 0; i < 256; i++) {
        const enum part part = i % 2 ? INPUT : (enum part)rng_below(rng, PARTS);
        const uint64_t at = rng_below(rng, lengths[part]), bits = rng_next(rng);
        if (part != OFFSETS || !keeps_offsets)
            words_of(arena, part)[at] = bits >> rng_below(rng, 64);
    }
}

static void run_disturbed(const struct guarded_arena *arena, const struct overwrite_case *example,
                          uniqd_place on, uint64_t quiet_us, struct rng *rng) {
    const bool keeps_offsets = rng_one_in(rng, 2);
    uniqd_array children[MAX_CHILDREN];
    submit(arena->client, set_up(arena, example, on, children));
    usleep((useconds_t)quiet_us);
    uniqd_completion done;
    do overwrite_at_random(arena, keeps_offsets, rng);
    while (uniqd_collect(arena->client, 0, &done, NULL) == UNIQD_E_AGAIN);
    err = done.error;
    const bool may_refuse = (example->has_rows || example->form >= AS_WHOLE_ROWS) && !keeps_offsets;
    if (ALLOW(done.status, MAY_BE(OUTPUT_FULL) | (may_refuse ? MAY_BE(INVALID) : 0)))
        ck_assert_uint_le(done.result.count, LENGTH);
    expect_guards_whole(arena, example);
}

static void overwrite_during_jobs(struct test_daemon *daemon, uniqd_place on, uint64_t rounds) {
    if (!daemon) return;
    rounds = test_setting("UNIQD_TEST_SCRIBBLES", rounds);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    const uniqd_array neighbour = resident_steps(client, LARGE);
    const struct guarded_arena arena = new_arena(client);
    struct rng rng = rng_for(on);
    for (const struct overwrite_case *example = examples; example < examples + COUNT_OF(examples);
         example++) {
        const uint64_t cold_us = run_undisturbed(&arena, example, on);
        const uint64_t warm_us = run_undisturbed(&arena, example, on);
        for (uint64_t round = 0; round < rounds; round++)
            run_disturbed(&arena, example, on, MIN(cold_us, warm_us) * round / rounds, &rng);
        run_undisturbed(&arena, example, on);
        expect_runs(client, neighbour);
    }
    uniqd_close(client);
    expect_all_given_back(daemon);
    test_daemon_stop(daemon);
}

START_TEST(concurrent_writes_harm_nothing_on_a_gpu) {
    overwrite_during_jobs(start_on_gpu((struct test_daemon_options){.gpus = TEST_REAL_GPUS}),
                          UNIQD_ON_GPU, 32);
}
END_TEST

START_TEST(concurrent_writes_harm_nothing) {
    overwrite_during_jobs(start_on_gpu((struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS}),
                          _i, 4);
}
END_TEST

void add_concurrent_write_tests(Suite *suite, TCase *real) {
    tcase_add_test(real, concurrent_writes_harm_nothing_on_a_gpu);
    tcase_add_loop_test(test_case(suite, "concurrent-writes"), concurrent_writes_harm_nothing,
                        UNIQD_ON_GPU, UNIQD_ON_CPU + 1);
}
