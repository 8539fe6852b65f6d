/* No branch depends on a probe, since none could be predicted. Instead, those that are still
 * undecided take each step together. */
#include "kernels/cpu/hash_numbers.h"

#include "kernels/cpu/isa.h"

struct probes {
    uint64_t values[PROBE_BATCH];
    uint32_t tags[PROBE_BATCH], slots[PROBE_BATCH];
    uint16_t undecided[PROBE_BATCH];
};

HOST_DEVICE void read_values(const struct key_source *source, uint64_t at, size_t count,
                             uint64_t *restrict values, unsigned width) {
    const struct reader from = source->elements;
    const struct key_field field = source->field;
    for (size_t i = 0; i < count; i += LINE_BYTES / width)
        __builtin_prefetch(element_of(&from, at + i + BLOCK_BYTES / width));
    if (field.kind == FIELD_INTEGER && from.stride == width)
        for (size_t i = 0; i < count; i++)
            values[i] = load_aligned(from.data + (at + i) * width, width) ^ field.sign;
    else
        for (size_t i = 0; i < count; i++) values[i] = value_in(&from, &field, at + i, width);
}

/* Gives how many find their home slot taken. Inlined, it would run out of registers. */
__attribute__((noinline)) static size_t go_home(const struct hash_table table, size_t count,
                                                struct probes *restrict all) {
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = hash_of_value(&table, all->values[i]);
        all->tags[i] = (uint32_t)hash;
        all->slots[i] = home_slot(&table, hash);
        __builtin_prefetch(&table.slots[all->slots[i]]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        all->undecided[left] = (uint16_t)i;
        left += table.slots[all->slots[i]] != 0;
    }
    return left;
}

/* Gives how many are not the key in their slot. */
HOST_DEVICE size_t compare_with_slots(const struct hash_pass *pass, size_t count,
                                      struct probes *restrict all, uint8_t *restrict found,
                                      unsigned width) {
    const struct hash_table table = pass->table;
    const struct reader keys = pass->keys.elements;
    const struct key_field field = pass->keys.field;
    uint32_t candidates[PROBE_BATCH];
    size_t left = 0;
    for (size_t j = 0; j < count; j++) {
        const size_t i = all->undecided[j];
        const uint32_t held = table.slots[all->slots[i]];
        candidates[j] = index_in(&table, held) & -(uint32_t)has_tag_of(&table, held, all->tags[i]);
        __builtin_prefetch(element_of(&keys, candidates[j]));
    }
    for (size_t j = 0; j < count; j++) {
        const size_t i = all->undecided[left] = all->undecided[j];
        found[i] = value_in(&keys, &field, candidates[j], width) == all->values[i];
        left += !found[i];
    }
    return left;
}

/* Gives how many find their next slot taken. */
static size_t move_on(const struct hash_table table, size_t count, unsigned step,
                      struct probes *restrict all) {
    size_t left = 0;
    for (size_t j = 0; j < count; j++) {
        const size_t i = all->undecided[left] = all->undecided[j];
        all->slots[i] = next_slot(&table, all->slots[i], step);
        left += table.slots[all->slots[i]] != 0;
    }
    return left;
}

HOST_DEVICE void find_with(const struct hash_pass *pass, uint64_t at, unsigned count,
                           uint8_t *found, unsigned width) {
    const struct key_field field = pass->probes.field;
    struct probes all;
    memset(all.undecided, 0, sizeof all.undecided);
    read_values(&pass->probes, at, count, all.values, width);
    size_t left = go_home(pass->table, count, &all);
    for (unsigned step = 1; left && step < MAX_CHAIN; step++)
        left = move_on(pass->table, compare_with_slots(pass, left, &all, found, width), step, &all);
    if (!pass->nans_differ || field.kind == FIELD_INTEGER) return;
    for (size_t i = 0; i < count; i++) found[i] &= !is_nan_ordinal(&field, all.values[i]);
}

void find_numbers(const struct hash_pass *pass, uint64_t at, unsigned count, uint8_t *found) {
    if (pass->probes.field.width == 8) find_with(pass, at, count, found, 8);
    else find_with(pass, at, count, found, 4);
}
