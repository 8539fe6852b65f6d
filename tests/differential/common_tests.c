/* The sets of cases that every back end takes in the same way, each as a test with a tag. */
#include "tests/differential/case_sets.h"

enum { BACKENDS = COUNT_OF(test_backends) + COUNT_OF(stream_backends) };

static void try_any_whole_rows(struct target *target, struct rng *rng) {
    try_whole_rows(target, rng, UINT64_MAX);
}

static const struct common_test {
    const char *tag;
    void (*try_cases)(struct target *target, struct rng *rng);
    bool varies_by_isa;
    const char *slice_bytes;
} common_tests[] = {{"statistics", try_statistics, .varies_by_isa = true},
                    {"fp8", try_fp8, .varies_by_isa = true},
                    {"complex", try_complex, .varies_by_isa = true},
                    {"each", try_each, .varies_by_isa = true},
                    {"zip", .try_cases = try_zips},
                    {"whole-rows", .try_cases = try_any_whole_rows},
                    {"statistics-sliced", try_statistics, .slice_bytes = "4096"},
                    {"each-sliced", try_each, .slice_bytes = "4096"},
                    {"zip-sliced", try_zips, .slice_bytes = "4096"},
                    {"whole-rows-sliced", try_any_whole_rows, .slice_bytes = "4096"},
                    {"missing", try_missing, .varies_by_isa = true},
                    {"text", .try_cases = try_text},
                    {"missing-sliced", try_missing, .slice_bytes = "4096"},
                    {"text-sliced", try_text, .slice_bytes = "4096"}};

static const struct test_backend *backend_of(size_t index) {
    index %= BACKENDS;
    return index < COUNT_OF(test_backends) ? &test_backends[index]
                                           : &stream_backends[index - COUNT_OF(test_backends)];
}

static bool runs_on(const struct common_test *test, const struct test_backend *backend) {
    if (test->try_cases == try_text && backend->style != BLOCKING) return false;
    if (backend->isa) return test->varies_by_isa || strcmp(backend->isa, "portable") == 0;
    if (!test->slice_bytes) return true;
    /* Only a daemon and the simulated plug-in can be told the size of a slice. */
    if (backend->on == UNIQD_ON_STREAM)
        return backend->gpus == TEST_SIMULATED_GPUS &&
               (backend->style == ENQUEUED ||
                (backend->style == BLOCKING && test->try_cases == try_zips));
    return backend->on == UNIQD_ON_GPU && !backend->program;
}

START_TEST(on_any_backend) {
    const struct common_test *test = &common_tests[_i / BACKENDS];
    struct target target;
    if (!target_open(&target, backend_of((size_t)_i), test->slice_bytes)) return;
    struct rng rng = rng_for(UINT64_C(2) * UINT32_MAX + (uint64_t)_i);
    test->try_cases(&target, &rng);
    target_close(&target);
}
END_TEST

void add_common_tests(Suite *suite) {
    for (size_t i = 0; i < COUNT_OF(common_tests) * BACKENDS; i++)
        if (runs_on(&common_tests[i / BACKENDS], backend_of(i)))
            add_backend_test(suite, backend_of(i), common_tests[i / BACKENDS].tag, on_any_backend,
                             (int)i);
}
