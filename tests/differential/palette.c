#include "tests/differential/palette.h"

#include "tests/differential/reference.h"
#include "tests/differential/values.h"

static void add(struct palette *palette, uint64_t bits) {
    palette->bits[palette->all.count] = bits;
    choice_add(&palette->all, palette->all.count);
}

static void add_close_values(struct palette *palette, struct rng *rng, uniqd_type type) {
    palette->name = "values a bit apart";
    add(palette, rng_one_in(rng, 2) ? special_element(rng, type) : random_element(rng, type));
    for (uint64_t more = rng_between(rng, 1, 3); more; more--)
        add(palette, element_near(rng, type, palette->bits[0]));
}

static void add_values(struct palette *palette, struct rng *rng, uniqd_type type) {
    const bool all_special = rng_one_in(rng, 2);
    palette->name = all_special ? "special values" : "special and random values";
    while (palette->all.count < PALETTE_SIZE)
        add(palette, all_special || rng_one_in(rng, 4) ? special_element(rng, type)
                                                       : random_element(rng, type));
}

/* Gives false if the values cannot make both runs and breaks between them. */
static bool sort_values(struct palette *palette, uniqd_type type, uniqd_equality equality) {
    for (unsigned i = 0; i < palette->all.count; i++) {
        for (unsigned j = 0; j < palette->all.count; j++) {
            const bool same = reference_same(type, equality, palette->bits[i], palette->bits[j]);
            choice_add(same ? &palette->same[i] : &palette->different[i], j);
        }
        if (palette->same[i].count) choice_add(&palette->reflexive, i);
    }
    return palette->reflexive.count && palette->different[0].count;
}

void palette_init(struct palette *palette, struct rng *rng, uniqd_type type,
                  uniqd_equality equality) {
    do {
        *palette = (struct palette){0};
        if (rng_one_in(rng, 3)) add_close_values(palette, rng, type);
        else add_values(palette, rng, type);
    } while (!sort_values(palette, type, equality));
}
