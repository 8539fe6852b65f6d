/* The cases with text, missing values and times. */
#include "tests/differential/case_sets.h"

#define COLUMNS(size, ...)                                                                         \
    {                                                                                              \
        UNIQD_RECORD, &(const uniqd_record) {                                                      \
            size, sizeof((uniqd_field[]){__VA_ARGS__}) / sizeof(uniqd_field),                      \
                (const uniqd_field[]) {                                                            \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
    }
#define VALUE(name, type, offset)                                                                  \
    { name, UNIQD_##type, offset, 0 }
#define FLAG(offset) VALUE(NULL, MISSING, offset)
#define TEXT(name, offset) VALUE(name, TEXT, offset), VALUE(NULL, OFFSETS, (offset) + 4)
#define NULLABLE(type, size) COLUMNS(2 * (size), VALUE(NULL, type, 0), FLAG(size))

/* The second of each, if it has one, is what the first is compared with. */
static const struct test_dtype nullable[][2] = {
    {NULLABLE(I64, 8)},
    {NUMBER(TIME)},
    {COLUMNS(32, VALUE("id", I16, 0), FLAG(2), VALUE("price", F32, 4), VALUE("at", TIME, 8),
             VALUE("size", F64, 16), FLAG(24))},
    {NULLABLE(F32, 4)},
    {NULLABLE(I32, 4), NUMBER(F64)},
    {NUMBER(DURATION)},
    {NULLABLE(U8, 1), NULLABLE(I16, 2)},
    {NULLABLE(BOOL, 1)},
    {NULLABLE(TIME, 8)},
    {NUMBER(U32), NULLABLE(U32, 4)},
    {NULLABLE(BF16, 2)},
    {COLUMNS(24, VALUE("z", C64, 0), FLAG(8), VALUE("for", DURATION, 16))}};

static const struct test_dtype texts[][2] = {
    {COLUMNS(4, TEXT(NULL, 0))},
    {COLUMNS(32, TEXT("city", 0), FLAG(4), VALUE("price", F32, 8), FLAG(12), VALUE("at", TIME, 16),
             TEXT("name", 24))},
    {COLUMNS(8, TEXT(NULL, 0), FLAG(4))},
    {COLUMNS(4, TEXT(NULL, 0)), COLUMNS(8, TEXT(NULL, 0), FLAG(4))},
    {COLUMNS(8, VALUE("id", U8, 0), TEXT("name", 4))}};

/* Text is no output, so in place there is none either. A copy does not look at its elements. */
static void try_form(struct target *target, struct rng *rng, const struct test_dtype pair[2],
                     struct job_form form, uint64_t length) {
    const uniqd_array input = dtype_array(pair[0], NULL, 0);
    const bool has_text = array_has_text(&input), is_pair = takes_two_arrays(form.operation);
    if (form.operation == UNIQD_OP_COPY || (has_text && form.in_place)) return;
    struct case_spec spec = {form,
                             {.a = pair[0], .tolerant = is_pair && rng_one_in(rng, 3)},
                             .length = length,
                             .unwanted = has_text ? ROLE_BIT(OUTPUT) : 0};
    if (is_pair || form.operation == UNIQD_OP_ISIN) spec.signature.b = pair[1];
    try_zipped(target, rng, spec);
}

/* A GPU compiles kernels for each kind, so it takes only the first few unless there are many
 * rounds. */
static void try_kinds(struct target *target, struct rng *rng, const struct test_dtype kinds[][2],
                      uint64_t count) {
    if (is_real_gpu(target)) count = MIN(1 + divide_up(test_rounds(), 4), count);
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 4); round++)
        for (uint64_t i = 0; i < count; i++)
            for (size_t form = 0; form < COUNT_OF(all_forms); form++)
                try_form(target, rng, kinds[i], all_forms[form], length_at_flag_edge(rng) % 5000);
    const uint64_t length = target->has_short_slices ? 30000 : 200000;
    for (uint64_t round = 0; round < rounds_for(target); round++)
        try_form(target, rng, kinds[rng_below(rng, count)], RNG_PICK(rng, all_forms), length);
}

void try_missing(struct target *target, struct rng *rng) {
    try_kinds(target, rng, nullable, COUNT_OF(nullable));
}

void try_text(struct target *target, struct rng *rng) {
    try_kinds(target, rng, texts, COUNT_OF(texts));
}
