/* That keys with a pattern do not collide, and that no pass is too long for a kernel. */
#include <stdlib.h>

#include "kernels/passes/hash_items.h"
#include "kernels/plan/hashing.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { KEY_BITS = 14, KEYS = 1 << KEY_BITS, SEEDS = 16, LONG_CHAIN = 100 };

#define BIT(n) (UINT64_C(1) << (n))

/* A key's index is cut into one digit for each member, which is that digit times the step. */
static const struct family {
    unsigned members;
    uint64_t step;
} families[] = {
    {1, 1},
    {1, BIT(32) + 1},
    {1, BIT(64 - KEY_BITS)},
    {2, 1},
    {2, BIT(64 - KEY_BITS / 2)},
    {KEY_BITS, 1},
    {KEY_BITS, BIT(63)},
    {KEY_BITS, BIT(63) + BIT(31)},
    {KEY_BITS, BIT(63) - BIT(31)},
};

static unsigned longest_chain(const struct hash_pass *pass) {
    const struct hash_table *table = &pass->table;
    const struct key_access access = {0, 0, 1, false};
    unsigned longest = 0;
    memset(table->slots, 0, table->capacity * sizeof *table->slots);
    for (uint32_t i = 0; i < KEYS && longest < LONG_CHAIN; i++) {
        const struct hashed_key key = hash_key(pass, &pass->keys, i, access);
        const uint32_t taken = table_insert(pass, &key, i, access);
        unsigned step = 1;
        for (uint32_t slot = home_slot(table, key.hash); slot != taken && step < LONG_CHAIN; step++)
            slot = next_slot(table, slot, step);
        longest = MAX(longest, step);
    }
    return longest;
}

START_TEST(a_full_table_has_short_chains) {
    const unsigned members = families[_i].members, digit_bits = KEY_BITS / members;
    const uint32_t size = members * sizeof(uint64_t), capacity = KEYS + KEYS / 2;
    uint64_t *keys = test_alloc((size_t)KEYS * size);
    for (unsigned i = 0; i < KEYS * members; i++)
        keys[i] = (i / members >> i % members * digit_bits) % BIT(digit_bits) * families[_i].step;
    struct hash_pass pass = {
        .keys = {.elements = {(const char *)keys, size, size},
                 .part_count = members,
                 .field = field_of((struct member){.type = UNIQD_U64}, false)},
        .table = {test_alloc(capacity * sizeof(uint32_t)), capacity, .index_mask = 2 * KEYS - 1}};
    struct rng rng = rng_for((uint64_t)_i);
    for (unsigned i = 0; i < SEEDS; i++) {
        pass.table.salt = rng_next(&rng);
        pass.table.multiplier = rng_next(&rng);
        ck_assert_uint_lt(longest_chain(&pass), LONG_CHAIN);
    }
    free(pass.table.slots);
    free(keys);
}
END_TEST

START_TEST(an_enqueued_probe_goes_in_passes_that_32_bits_can_count) {
    struct backend backend = {.enqueues = true};
    struct task task = {.backend = &backend};
    struct plan plan = {0};
    struct hash_pass pass;
    next_hash_pass(&(struct step_context){.task = &task, .plan = &plan}, &pass, HASH_PROBE,
                   BIT(32) + 5, 1, 0);
    ck_assert_uint_eq(pass.length, BIT(31));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("hash");
    TCase *tcase = test_case(suite, "hash");
    test_add_rows(tcase, a_full_table_has_short_chains, families);
    tcase_add_test(tcase, an_enqueued_probe_goes_in_passes_that_32_bits_can_count);
    return suite;
}
