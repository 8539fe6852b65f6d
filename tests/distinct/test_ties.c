/* The two ways to settle ties among texts: the CPU's, and the merges that a GPU runs. */
#include <stdlib.h>

#include "kernels/backend/key_pass.h"
#include "kernels/cpu/cpu.h"
#include "kernels/passes/hash_items.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

static const struct family {
    uint32_t count, shared, most_own; /* of texts; of the bytes that each has */
    bool merges;
} families[] = {
    {1, 0, 9, false},   {3000, 0, 20, false},    {3000, 0, 20, true},    {3000, 70, 20, true},
    {9, MIB, 3, false}, {300000, 26, 30, false}, {300000, 0, 40, false}, {2000, 0, 3000, false},
};

static struct hash_pass pass_for(const char *bytes, uint32_t size, const uint32_t *offsets) {
    return (struct hash_pass){.keys = {.elements = {bytes, 1, 1},
                                       .mean_length = 1,
                                       .texts = {.bytes = bytes,
                                                 .size = size,
                                                 .offsets = (const char *)offsets,
                                                 .offset_size = sizeof *offsets,
                                                 .longest = UINT64_MAX}},
                              .prefix_bits = 64};
}

/* The caller frees the order. */
static uint32_t *sort_texts(struct hash_pass pass, uint64_t count, bool merges) {
    struct backend *cpu;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 4}, &cpu, NULL), UNIQD_OK);
    struct sort sort = {.length = count, .key_size = 8, .bits = 64, .has_order = true};
    cpu->ops->sort(cpu, 0, &sort, NULL);
    sort.workspace = test_alloc(sort.workspace_bytes);
    for (unsigned side = 0; side < 2; side++) {
        sort.keys[side] = test_alloc(count * sizeof(uint64_t));
        sort.order[side] = test_alloc(count * sizeof(uint32_t));
        pass.lists[side] = (struct key_list){(uint64_t *)sort.keys[side], sort.order[side]};
    }
    for (uint32_t i = 0; i < count; i++) {
        pass.lists->prefixes[i] = text_prefix(&pass.keys.texts, i);
        pass.lists->firsts[i] = i;
    }
    cpu->ops->sort(cpu, 0, &sort, NULL);
    if (!merges) cpu_settle_ties(cpu, &pass, &sort);
    pass.kind = HASH_MERGE;
    pass.length = count;
    pass.total = &count;
    pass.current = sort.current;
    for (pass.run_length = 1; merges && pass.run_length < count; pass.run_length *= MERGE_WAYS) {
        cpu->ops->hash_pass(cpu, 0, &pass, NULL, NULL);
        pass.current ^= 1;
    }
    cpu->ops->close(cpu);
    free(sort.workspace);
    free(sort.keys[0]);
    free(sort.keys[1]);
    free(sort.order[!pass.current]);
    return sort.order[pass.current];
}

static int compare_texts(const void *left, const void *right, void *context) {
    const struct texts *texts = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint32_t *offsets = (const uint32_t *)texts->offsets;
    const int lacks_a = texts->missing[a], lacks_b = texts->missing[b];
    int order = lacks_a - lacks_b;
    if (!lacks_a && !lacks_b) {
        const uint32_t of_a = offsets[a + 1] - offsets[a], of_b = offsets[b + 1] - offsets[b];
        order = memcmp(texts->bytes + offsets[a], texts->bytes + offsets[b], MIN(of_a, of_b));
        if (!order) order = (of_a > of_b) - (of_a < of_b);
    }
    return order ? order : (a > b) - (a < b);
}

/* Most of a text's own bytes are 0, so groups nest deeply, and many differ only in length. What
 * they share looks like the prefix of a missing one. */
START_TEST(texts_come_as_a_plain_sort_gives_them) {
    const struct family family = families[_i];
    struct rng rng = rng_for((uint64_t)_i);
    char *bytes = test_alloc((size_t)family.count * (family.shared + family.most_own));
    uint8_t *missing = test_alloc(family.count);
    uint32_t *offsets = test_alloc((family.count + 1) * sizeof *offsets), size = 0;
    uint32_t *expected = test_alloc(family.count * sizeof *expected);
    offsets[0] = 0;
    for (uint32_t i = 0; i < family.count; i++) {
        memset(bytes + size, UINT8_MAX, family.shared);
        size += family.shared;
        for (uint64_t left = rng_below(&rng, family.most_own + 1); left; left--)
            bytes[size++] = (char)(rng_one_in(&rng, family.most_own) ? rng_next(&rng) : 0);
        offsets[i + 1] = size;
        missing[i] = rng_one_in(&rng, 50);
        expected[i] = i;
    }
    struct hash_pass pass = pass_for(bytes, size, offsets);
    pass.keys.texts.missing = missing;
    qsort_r(expected, family.count, sizeof *expected, compare_texts, &pass.keys.texts);
    uint32_t *order = sort_texts(pass, family.count, family.merges);
    ck_assert_int_eq(memcmp(order, expected, family.count * sizeof *order), 0);
    free(order);
    free(expected);
    free(offsets);
    free(missing);
    free(bytes);
}
END_TEST

/* As a client could leave them mid-job. To read them all would take hours. */
START_TEST(texts_that_overlap_are_each_listed_once) {
    enum { SIZE = 64 * MIB };
    const uint32_t count = _i ? 400000 : 50000;
    char *bytes = memset(test_alloc(SIZE), 'a', SIZE);
    bool *is_listed = memset(test_alloc(count), 0, count);
    uint32_t *offsets = test_alloc((count + 1) * sizeof *offsets), listed = 0;
    for (uint32_t i = 0; i <= count; i++) offsets[i] = i % 2 ? UINT32_MAX : 0;
    uint32_t *order = sort_texts(pass_for(bytes, SIZE, offsets), count, false);
    for (uint32_t i = 0; i < count && order[i] < count; i++) {
        listed += !is_listed[order[i]];
        is_listed[order[i]] = true;
    }
    ck_assert_uint_eq(listed, count);
    free(order);
    free(offsets);
    free(is_listed);
    free(bytes);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("ties");
    TCase *tcase = test_case(suite, "ties");
    test_add_rows(tcase, texts_come_as_a_plain_sort_gives_them, families);
    tcase_add_loop_test(tcase, texts_that_overlap_are_each_listed_once, 0, 2);
    return suite;
}
