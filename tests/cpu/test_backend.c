/* The CPU back end's options, memory and copies, and when it starts threads. */
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/parallel.h"
#include "tests/cpu/random_slices.h"

START_TEST(the_name_says_what_runs) {
    struct backend *cpu = open_cpu(CPU_PORTABLE, 3);
    ck_assert_str_eq(cpu->name, "3 threads, portable");
    ck_assert(!cpu->is_gpu && cpu->streams && cpu->memory_bytes && cpu->slice_bytes);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(the_default_is_a_thread_for_each_allowed_core) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    struct backend *cpu = open_cpu(CPU_PORTABLE, 0);
    ck_assert_str_eq(cpu->name, "1 thread, portable");
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(an_absurd_thread_count_is_refused) {
    struct backend *cpu = NULL;
    uniqd_error err;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 1000000}, &cpu, &err), UNIQD_E_LIMIT);
    ck_assert_ptr_nonnull(strstr(err.message, "1000000"));
    ck_assert_ptr_null(cpu);
}
END_TEST

static size_t thread_count(void) {
    glob_t tasks;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    const size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

START_TEST(small_slices_and_early_hits_start_no_thread) {
    const size_t before = thread_count();
    struct backend *cpu = open_cpu(CPU_BEST, 4);
    const uint64_t length = UINT64_C(8) * SHARE_BYTES;
    char *bytes = test_alloc(length);
    bytes[PROBE_BYTES - 1] = 1;
    struct slice slice = {
        .predicate = {.width = 1, .negate = true}, .length = SHARE_BYTES, .a = bytes};
    ck_assert_uint_eq(run_slice(cpu, &slice).count, 1);
    slice.sink = SINK_FIRST;
    slice.length = length;
    ck_assert_uint_eq(run_slice(cpu, &slice).first, PROBE_BYTES - 1);
    ck_assert_uint_eq(thread_count(), before);

    slice.sink = SINK_COUNT;
    ck_assert_uint_eq(run_slice(cpu, &slice).count, 1);
    ck_assert_uint_ge(thread_count(), before + 3);
    free(bytes);
    cpu->ops->close(cpu);
}
END_TEST

static const struct {
    const char *name;
    uint64_t bytes;
} sizes[] = {
    {"one byte", 1},
    {"part of a chunk", 100001},
    {"just below a huge page", 2 * MIB - 1},
    {"a huge page", 2 * MIB},
    {"more than caches hold", 32 * MIB + 77},
};

START_TEST(memory_is_zeroed_in_whole_vectors) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    const uint64_t bytes = sizes[_i].bytes, readable = round_up(bytes, 16);
    char *zeros = test_alloc(readable);
    for (int reuse = 0; reuse < 2; reuse++) {
        void *memory;
        ck_assert_int_eq(cpu->ops->alloc(cpu, bytes, &memory, NULL), UNIQD_OK);
        ck_assert_msg((uintptr_t)memory % 16 == 0 && !memcmp(memory, zeros, readable), "%s",
                      sizes[_i].name);
        cpu->ops->release(cpu, memset(memory, 1, bytes), bytes);
    }
    free(zeros);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(too_much_memory_is_an_error) {
    struct backend *cpu = open_cpu(CPU_BEST, 1);
    void *memory = NULL;
    ck_assert_int_eq(cpu->ops->alloc(cpu, UINT64_C(1) << 62, &memory, NULL), UNIQD_E_NOMEM);
    ck_assert_ptr_null(memory);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(a_copy_moves_exactly_its_bytes) {
    const uint64_t bytes = sizes[_i].bytes;
    struct rng rng = rng_for(_i);
    const struct guarded_buffer from = guarded_new(bytes, false);
    rng_fill(&rng, from.data, bytes);
    for (enum cpu_isa isa = CPU_PORTABLE; isa <= CPU_AVX512; isa++) {
        struct backend *cpu = open_cpu(isa, 2);
        if (!cpu) continue;
        const struct guarded_buffer to = guarded_new(bytes + 1, true);
        to.data[0] = '<';
        ck_assert_int_eq(cpu->ops->copy(cpu, to.data + 1, from.data, bytes, NULL), UNIQD_OK);
        ck_assert_msg(to.data[0] == '<' && !memcmp(to.data + 1, from.data, bytes), "%s on %s",
                      sizes[_i].name, cpu->name);
        guarded_free(to);
        cpu->ops->close(cpu);
    }
    guarded_free(from);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu back end");
    TCase *opening = test_case(suite, "opening"), *memory = test_case(suite, "memory");
    tcase_add_test(opening, the_name_says_what_runs);
    tcase_add_test(opening, the_default_is_a_thread_for_each_allowed_core);
    tcase_add_test(opening, an_absurd_thread_count_is_refused);
    tcase_add_test(opening, small_slices_and_early_hits_start_no_thread);
    test_add_rows(memory, memory_is_zeroed_in_whole_vectors, sizes);
    tcase_add_test(memory, too_much_memory_is_an_error);
    test_add_rows(memory, a_copy_moves_exactly_its_bytes, sizes);
    return suite;
}
