#include "tests/differential/value_pool.h"

#include <math.h>

#include "tests/differential/values.h"

enum pool_style { SPECIAL, SPECIAL_AND_RANDOM, SMALL, A_BIT_APART, STYLE_COUNT };

static const char *const style_names[] = {"special values", "special and random values",
                                          "small values", "values a bit apart"};

/* Sorting takes time in proportion to the members. */
enum { MANY_MEMBERS = 4, FEW_ENTRIES = 10 };

struct pool_builder {
    struct rng *rng;
    const struct oracle *oracle;
    enum pool_style style;
};

static uint64_t new_number(const struct pool_builder *builder, uniqd_type type) {
    static const double steps[] = {1, 1, 1, 0.25, 0.1};
    struct rng *rng = builder->rng;
    if (builder->style == SMALL) {
        const double multiple = (double)rng_below(rng, 32) - 6;
        return reference_bits(type, multiple * RNG_PICK(rng, steps));
    }
    const bool special = builder->style == SPECIAL || rng_one_in(rng, 3);
    return special ? special_element(rng, type) : random_element(rng, type);
}

/* Half the values come from the second array's type, whose edges are elsewhere. */
static void renew_member(const struct pool_builder *builder, char *element, unsigned index) {
    const struct member member = builder->oracle->a.members[index];
    const struct flat_dtype *b = &builder->oracle->b;
    const uniqd_type type =
        rng_one_in(builder->rng, 2) ? member.type : b->members[index % b->count].type;
    member_set(element, member, number_convert(type, member.type, new_number(builder, type)));
}

/* Among so many members, a NaN would otherwise make every element differ from itself. */
static void remove_nans(const struct flat_dtype *flat, char *element) {
    for (const struct member *member = flat->members; member < flat->members + flat->count;
         member++)
        if (isnan(reference_value(member->type, member_get(element, *member))))
            member_set(element, *member, 0);
}

static void make_fresh(const struct pool_builder *builder, char *element) {
    const struct flat_dtype *flat = &builder->oracle->a;
    const bool zero = flat->count > 1 && rng_one_in(builder->rng, 4);
    for (unsigned i = 0; i < flat->count; i++)
        if (zero) member_set(element, flat->members[i], 0);
        else renew_member(builder, element, i);
    if (flat->count > MANY_MEMBERS) remove_nans(flat, element);
}

/* The model with other padding, and at most one member changed. */
static void make_variant(const struct pool_builder *builder, char *element, const char *model) {
    const struct flat_dtype *flat = &builder->oracle->a;
    for (unsigned i = 0; i < flat->count; i++)
        member_set(element, flat->members[i], member_get(model, flat->members[i]));
    const uint64_t indices[] = {0, flat->count - 1, rng_below(builder->rng, flat->count)};
    const unsigned index = (unsigned)RNG_PICK(builder->rng, indices);
    const struct member member = flat->members[index];
    if (flat->count > 1 && rng_one_in(builder->rng, 4)) return;
    if (builder->style != A_BIT_APART) renew_member(builder, element, index);
    else
        member_set(element, member,
                   element_near(builder->rng, member.type, member_get(model, member)));
}

/* A NaT is rare among random bits. Mostly both entries are missing, or neither. */
static void draw_missing(const struct pool_builder *builder, char *a, char *b) {
    const struct flat_dtype *of_a = &builder->oracle->a, *of_b = &builder->oracle->b;
    for (unsigned i = 0; i < of_a->number_count; i++) {
        const struct member x = of_a->numbers[i], y = of_b->numbers[i];
        if (x.flag && y.flag && !rng_one_in(builder->rng, 8)) b[y.flag - 1] = a[x.flag - 1];
        if (!type_is_time(of_a->declared[i]) || !rng_one_in(builder->rng, 8)) continue;
        member_set(a, x, (uint64_t)UNIQD_NAT);
        member_set(b, y, (uint64_t)UNIQD_NAT);
    }
}

void value_pool_fill(struct value_pool *pool, struct rng *rng, const struct oracle *oracle) {
    const struct pool_builder builder = {rng, oracle, (enum pool_style)rng_below(rng, STYLE_COUNT)};
    uint64_t count = oracle->a.count > MANY_MEMBERS ? FEW_ENTRIES : VALUE_POOL_SIZE;
    if (builder.style == A_BIT_APART) count = rng_between(rng, 2, 4);
    pool->name = style_names[builder.style];
    pool->all.count = 0;
    for (unsigned i = 0; i < count; i++) {
        rng_fill(rng, pool->a[i], oracle->a.size);
        rng_fill(rng, pool->b[i], oracle->b.size);
        if (i && (builder.style == A_BIT_APART || !rng_one_in(rng, 4)))
            make_variant(&builder, pool->a[i], pool->a[rng_below(rng, i)]);
        else make_fresh(&builder, pool->a[i]);
        element_convert(&oracle->b, pool->b[i], &oracle->a, pool->a[i]);
        draw_missing(&builder, pool->a[i], pool->b[i]);
        choice_add(&pool->all, i);
    }
}

bool value_pool_classify(struct value_pool *pool, const struct oracle *oracle) {
    bool all_have_breaks = true;
    pool->matched.count = 0;
    for (unsigned i = 0; i < pool->all.count; i++) {
        pool->same[i].count = pool->different[i].count = 0;
        for (unsigned j = 0; j < pool->all.count; j++) {
            const bool same = oracle_same(oracle, pool->a[i], pool->b[j]);
            choice_add(same ? &pool->same[i] : &pool->different[i], j);
        }
        if (pool->same[i].count) choice_add(&pool->matched, i);
        all_have_breaks &= pool->different[i].count > 0;
    }
    return pool->matched.count && all_have_breaks;
}
