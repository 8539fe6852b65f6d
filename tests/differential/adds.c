/* Adds to a set that grows. Unsorted distinct of all the keys says which are new, and when. */
#include <stdlib.h>

#include "tests/differential/case_sets.h"
#include "tests/differential/values.h"

struct growing_set {
    uniqd_client *client;
    uniqd_array set, mask;
    const uniqd_job *distinct; /* with the reference's output and inverse */
    uint64_t length;
};

static uint64_t place_of(const struct growing_set *growing, uint64_t index) {
    return ((const uint64_t *)growing->distinct->inverse.data)[index];
}

static void expect_flag(const struct growing_set *growing, uint64_t index, bool want) {
    if (((const bool *)growing->mask.data)[index] != want)
        ck_abort_msg("the mask of %zu-byte keys is wrong at %ju, with %ju in the set",
                     element_size(&growing->set), (uintmax_t)index, (uintmax_t)growing->length);
}

static void add_batch(struct growing_set *growing, uint64_t start, uint64_t length) {
    uniqd_result result;
    MUST(uniqd_set_add(growing->client, growing->set,
                       uniqd_subarray(growing->distinct->input, start, length),
                       uniqd_subarray(growing->mask, start, length), &result, &err));
    ck_assert_uint_eq(result.index, growing->length);
    for (uint64_t i = start; i < start + length; i++) {
        const bool is_new = place_of(growing, i) == growing->length;
        expect_flag(growing, i, is_new);
        growing->length += is_new;
    }
    ck_assert_uint_eq(result.index + result.count, growing->length);
}

static void look_up_all(const struct growing_set *growing) {
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_ISIN, .input = growing->distinct->input,
                  .set = growing->set, .mask = growing->mask, .equality = UNIQD_NANS_EQUAL);
    uniqd_result result;
    MUST(uniqd_run(growing->client, &job, &result, &err));
    for (uint64_t i = 0; i < job.input.length; i++)
        expect_flag(growing, i, place_of(growing, i) < growing->length);
}

static void expect_keys(const struct growing_set *growing) {
    uniqd_array keys = growing->set;
    keys.length = growing->length;
    const uniqd_array got = dtype_array(dtype_of(&growing->distinct->input),
                                        test_alloc(array_bytes(&keys)), keys.length);
    MUST(uniqd_copy(growing->client, keys, got, &err));
    ck_assert_msg(memcmp(got.data, growing->distinct->output.data, array_bytes(&got)) == 0,
                  "a set of %zu-byte keys holds others than were added", element_size(&got));
    free(got.data);
}

static void try_growing(struct target *target, struct rng *rng, struct test_dtype dtype,
                        uint64_t length) {
    const struct case_spec spec = {{.operation = UNIQD_OP_DISTINCT},
                                   {.a = dtype},
                                   length,
                                   .unwanted = ~0U,
                                   .keys = rng_one_in(rng, 4) ? 0 : length / 2 + 1};
    struct job_case job_case;
    generate_case(&job_case, rng, &spec);
    job_case.job.unsorted = true;
    job_case_add_array(&job_case, ROLE_OUTPUT, dtype, length);
    job_case_add_array(&job_case, ROLE_INVERSE, (struct test_dtype)NUMBER(U64), length);
    reference_run(&job_case.job);

    struct growing_set growing = {target->clients[rng_below(rng, target->transport_count)],
                                  .mask = uniqd_view(UNIQD_BOOL, test_alloc(length), length),
                                  .distinct = &job_case.job};
    MUST(uniqd_set_new(growing.client, dtype_array(dtype, NULL, 0), target->backend->on,
                       &growing.set, &err));
    for (uint64_t start = 0, batch; start < length; start += batch) {
        batch = rng_between(rng, 1, length / 2);
        batch = MIN(batch, length - start);
        add_batch(&growing, start, batch);
        look_up_all(&growing);
    }
    expect_keys(&growing);
    MUST(uniqd_free(growing.client, growing.set, &err));
    free(growing.mask.data);
    job_case_free(&job_case);
    target->cases++;
}

void try_adds(struct target *target, struct rng *rng, uint64_t longest) {
    static const struct test_dtype dtypes[] = {NUMBER(U64),    NUMBER(I32),   NUMBER(F32),
                                               NUMBER(F8E4M3), NUMBER(C128),  RECORD(int3),
                                               RECORD(floats), RECORD(half16)};
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 4); round++)
        for (size_t i = 0; i < COUNT_OF(dtypes); i++)
            try_growing(target, rng, dtypes[i], rng_between(rng, longest / 2, longest));
}
