/* The CPU's radix sort, on keys that make its splits uneven or deep. */
#include <stdlib.h>

#include "kernels/backend/key_pass.h"
#include "kernels/cpu/cpu.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum spread { EVEN, ALL_ALIKE, MOSTLY_ONE, ANY_MAGNITUDE, ONE_BIT_EACH, SPREAD_COUNT };

enum { GROUP_BITS = 16 };

static const uint64_t lengths[] = {1, 8, 9, 32, 33, 300, 2049, 65536, 65537, 400001};

static uint64_t draw(struct rng *rng, enum spread spread) {
    switch (spread) {
    case ALL_ALIKE: return 5;
    case MOSTLY_ONE: return rng_one_in(rng, 100) ? rng_next(rng) : UINT64_MAX / 3;
    case ANY_MAGNITUDE: return rng_next(rng) >> rng_below(rng, 64);
    case ONE_BIT_EACH: return UINT64_C(1) << rng_below(rng, 64);
    default: return rng_next(rng);
    }
}

static uint64_t key_in(const struct sort *sort, uint64_t at) {
    return load_number(sort->keys[sort->current] + at * sort->key_size, sort->key_size);
}

/* Pairs that are the input's and rise strictly are a stable sort of it. */
static bool is_sorted_from(const struct sort *sort, const uint64_t *input) {
    const uint32_t *order = sort->order[sort->current];
    uint64_t sum = 0;
    for (uint64_t i = 0; i < sort->length; i++) {
        const uint64_t key = key_in(sort, i);
        sum += key - input[i];
        if (i && key < key_in(sort, i - 1)) return false;
        if (!sort->has_order) continue;
        if (key != input[order[i]]) return false;
        if (i && key == key_in(sort, i - 1) && order[i] <= order[i - 1]) return false;
    }
    return sum == 0;
}

static void try_sort(struct backend *cpu, struct rng *rng, struct sort sort, enum spread spread) {
    uint64_t *input = test_alloc(sort.length * sizeof *input);
    const uint64_t group_length = RNG_PICK(rng, lengths);
    uint64_t group = 0;
    for (unsigned side = 0; side < 2; side++) {
        sort.keys[side] = test_alloc(sort.length * sort.key_size);
        if (sort.has_order) sort.order[side] = test_alloc(sort.length * sizeof(uint32_t));
    }
    for (uint64_t i = 0; i < sort.length; i++) {
        input[i] = draw(rng, spread) & UINT64_MAX >> (64 - sort.bits);
        if (sort.is_grouped) {
            group += rng_one_in(rng, group_length) && group + 1 < UINT64_C(1) << GROUP_BITS;
            input[i] = input[i] >> GROUP_BITS | group << sort.group_shift;
        }
        memcpy(sort.keys[sort.current] + i * sort.key_size, &input[i], sort.key_size);
        if (sort.has_order) sort.order[sort.current][i] = (uint32_t)i;
    }
    ck_assert_int_eq(cpu->ops->sort(cpu, 0, &sort, NULL), UNIQD_OK);
    sort.workspace = test_alloc(sort.workspace_bytes);
    ck_assert_int_eq(cpu->ops->sort(cpu, 0, &sort, NULL), UNIQD_OK);
    ck_assert_msg(is_sorted_from(&sort, input), "spread %d, %u bits", spread, sort.bits);
    for (unsigned side = 0; side < 2; side++) {
        free(sort.keys[side]);
        free(sort.order[side]);
    }
    free(sort.workspace);
    free(input);
}

START_TEST(sorts_stably) {
    struct rng rng = rng_for((uint64_t)_i);
    struct backend *cpu;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 4}, &cpu, NULL), UNIQD_OK);
    for (enum spread spread = 0; spread < SPREAD_COUNT; spread++)
        for (unsigned shape = 0; shape < 4; shape++) {
            struct sort sort = {.length = lengths[_i],
                                .key_size = shape & 1 ? 8 : 4,
                                .has_order = shape & 2,
                                .current = rng_one_in(&rng, 2)};
            sort.bits = 8 * sort.key_size;
            if (rng_one_in(&rng, 2)) sort.bits = (uint32_t)rng_between(&rng, 1, sort.bits);
            sort.is_grouped = sort.bits > GROUP_BITS && rng_one_in(&rng, 2);
            if (sort.is_grouped) sort.group_shift = sort.bits - GROUP_BITS;
            try_sort(cpu, &rng, sort, spread);
        }
    cpu->ops->close(cpu);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sort");
    test_add_rows(test_case(suite, "sort"), sorts_stably, lengths);
    return suite;
}
