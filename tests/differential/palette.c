#include "tests/differential/palette.h"

#include <math.h>

#include "tests/differential/values.h"

enum style { SPECIAL, SPECIAL_AND_RANDOM, SMALL, A_BIT_APART, STYLE_COUNT };

static const char *const style_names[] = {"special values", "special and random values",
                                          "small values", "values a bit apart"};

/* Sorting takes time in proportion to the members. */
enum { MANY_MEMBERS = 4, FEW_ENTRIES = 10 };

struct mixer {
    struct rng *rng;
    const struct judge *judge;
    enum style style;
};

static uint64_t converted(uniqd_type from, uniqd_type to, uint64_t bits) {
    return from == to ? bits : reference_bits(to, reference_value(from, bits));
}

static uint64_t new_number(const struct mixer *mixer, uniqd_type type) {
    static const double steps[] = {1, 1, 1, 0.25, 0.1};
    struct rng *rng = mixer->rng;
    if (mixer->style == SMALL) {
        const double multiple = (double)rng_below(rng, 32) - 6;
        return reference_bits(type, multiple * RNG_PICK(rng, steps));
    }
    const bool special = mixer->style == SPECIAL || rng_one_in(rng, 3);
    return special ? special_element(rng, type) : random_element(rng, type);
}

/* Half the values come from the second array's type, whose edges are elsewhere. */
static void renew_member(const struct mixer *mixer, char *element, unsigned index) {
    const struct member member = mixer->judge->a.members[index];
    const uniqd_type type =
        rng_one_in(mixer->rng, 2) ? member.type : mixer->judge->b.members[index].type;
    member_set(element, member, converted(type, member.type, new_number(mixer, type)));
}

/* Among so many members, a NaN would otherwise make every element differ from itself. */
static void remove_nans(const struct anatomy *anatomy, char *element) {
    for (const struct member *member = anatomy->members; member < anatomy->members + anatomy->count;
         member++)
        if (isnan(reference_value(member->type, member_get(element, *member))))
            member_set(element, *member, 0);
}

static void make_fresh(const struct mixer *mixer, char *element) {
    const struct anatomy *anatomy = &mixer->judge->a;
    const bool zero = anatomy->count > 1 && rng_one_in(mixer->rng, 4);
    for (unsigned i = 0; i < anatomy->count; i++)
        if (zero) member_set(element, anatomy->members[i], 0);
        else renew_member(mixer, element, i);
    if (anatomy->count > MANY_MEMBERS) remove_nans(anatomy, element);
}

/* The model with other padding, and at most one member changed. */
static void make_variant(const struct mixer *mixer, char *element, const char *model) {
    const struct anatomy *anatomy = &mixer->judge->a;
    for (unsigned i = 0; i < anatomy->count; i++)
        member_set(element, anatomy->members[i], member_get(model, anatomy->members[i]));
    const uint64_t indices[] = {0, anatomy->count - 1, rng_below(mixer->rng, anatomy->count)};
    const unsigned index = (unsigned)RNG_PICK(mixer->rng, indices);
    const struct member member = anatomy->members[index];
    if (anatomy->count > 1 && rng_one_in(mixer->rng, 4)) return;
    if (mixer->style != A_BIT_APART) renew_member(mixer, element, index);
    else
        member_set(element, member,
                   element_near(mixer->rng, member.type, member_get(model, member)));
}

static void make_partner(const struct mixer *mixer, char *b, const char *a) {
    const struct judge *judge = mixer->judge;
    for (unsigned i = 0; i < judge->b.count; i++) {
        const struct member from = judge->a.members[i], to = judge->b.members[i];
        member_set(b, to, converted(from.type, to.type, member_get(a, from)));
    }
}

void palette_mix(struct palette *palette, struct rng *rng, const struct judge *judge) {
    const struct mixer mixer = {rng, judge, (enum style)rng_below(rng, STYLE_COUNT)};
    uint64_t count = judge->a.count > MANY_MEMBERS ? FEW_ENTRIES : PALETTE_SIZE;
    if (mixer.style == A_BIT_APART) count = rng_between(rng, 2, 4);
    palette->name = style_names[mixer.style];
    palette->all.count = 0;
    for (unsigned i = 0; i < count; i++) {
        rng_fill(rng, palette->a[i], judge->a.size);
        rng_fill(rng, palette->b[i], judge->b.size);
        if (i && (mixer.style == A_BIT_APART || !rng_one_in(rng, 4)))
            make_variant(&mixer, palette->a[i], palette->a[rng_below(rng, i)]);
        else make_fresh(&mixer, palette->a[i]);
        make_partner(&mixer, palette->b[i], palette->a[i]);
        choice_add(&palette->all, i);
    }
}

bool palette_sort(struct palette *palette, const struct judge *judge) {
    bool all_have_breaks = true;
    palette->matched.count = 0;
    for (unsigned i = 0; i < palette->all.count; i++) {
        palette->same[i].count = palette->different[i].count = 0;
        for (unsigned j = 0; j < palette->all.count; j++) {
            const bool same = judge_same(judge, palette->a[i], palette->b[j]);
            choice_add(same ? &palette->same[i] : &palette->different[i], j);
        }
        if (palette->same[i].count) choice_add(&palette->matched, i);
        all_have_breaks &= palette->different[i].count > 0;
    }
    return palette->matched.count && all_have_breaks;
}
