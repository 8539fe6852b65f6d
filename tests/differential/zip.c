/* The cases in which a record's fields lie in separate arrays. */
#include "proto/model/overlap.h"
#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/columns.h"
#include "tests/differential/values.h"

enum {
    ELEMENT_ROLES =
        ROLE_BIT(INPUT) | ROLE_BIT(OTHER) | ROLE_BIT(SET) | ROLE_BIT(OUTPUT) | CARRY_ROLES
};

static const struct test_dtype records[] = {
    RECORD(int2),    RECORD(table),   RECORD(double2), RECORD(padded), RECORD(unaligned),
    RECORD(swapped), RECORD(phasors), RECORD(pixel),   RECORD(half3),  RECORD(boxed)};

/* A zip has no bytes outside its fields, and gives zeros for them to an output of records. */
static void clear_padding(const uniqd_array *array) {
    struct flat_dtype flat;
    flat_dtype_init(&flat, dtype_of(array));
    uint8_t mask[UNIQD_MAX_RECORD_BYTES] = {0}, *bytes = array->data;
    for (unsigned i = 0; i < flat.count; i++) member_set(mask, flat.members[i], UINT64_MAX);
    for (unsigned i = 0; i < flat.number_count; i++)
        if (flat.numbers[i].flag) mask[flat.numbers[i].flag - 1] = UINT8_MAX;
    for (uint64_t i = 0; i < array->length; i++)
        for (size_t at = 0; at < flat.size; at++) *bytes++ &= mask[at];
}

/* Only an input that is not written in place can be bits. */
static uniqd_type choose_child_type(struct rng *rng, const uniqd_field *field, bool is_packed) {
    if (field->count) return UNIQD_RECORD;
    if (field->type == UNIQD_TEXT) return UNIQD_U8;
    if (field->type == UNIQD_OFFSETS) return any_index_dtype(rng).type;
    if (field->type != UNIQD_MISSING) return field->type;
    return is_packed || rng_one_in(rng, 2) ? UNIQD_BOOL : UNIQD_BITS;
}

static void add_column(struct job_case *job_case, struct rng *rng, enum role role,
                       const uniqd_field *field, bool is_packed) {
    const uniqd_type type = choose_child_type(rng, field, is_packed);
    const unsigned slot = job_case_add_part(job_case, role, (uniqd_array){.type = type});
    struct case_part *column = &job_case->parts[slot - ROLE_COUNT];
    column->field = field;
    if (field->count) {
        column->record.size = (uint32_t)type_size(field->type) * field->count;
        column->array.record = &column->record;
    }
    column->array.length = column_length(job_case, column);
    column->array.data = test_alloc(array_bytes(&column->array));
    choose_slot_guards(job_case, rng, slot);
    if (!is_packed && type != UNIQD_BITS && field->type != UNIQD_TEXT)
        job_case->layouts[slot].spacing = any_spacing(rng, dtype_of(&column->array), BROADCAST);
}

static void zip_role(struct job_case *job_case, struct rng *rng, enum role role, bool is_packed) {
    const uniqd_array *array = job_array(&job_case->job, role);
    is_packed |= role_is_written(role) || job_case->in_place;
    clear_padding(array);
    for (uint32_t i = 0; i < array->record->field_count; i++)
        add_column(job_case, rng, role, &array->record->fields[i], is_packed);
    job_case->layouts[role].spacing = (struct array_spacing){0};
}

/* Any of those that have fields, but an output in place is as its source is. Text and flags
 * exist only in a zip. */
static unsigned choose_zips(const struct job_case *job_case, struct rng *rng) {
    unsigned possible = 0, needed = 0;
    FOR_EACH_ROLE_IN (role, job_roles(&job_case->job) & ELEMENT_ROLES) {
        const uniqd_array *array = job_array(&job_case->job, role);
        if (array->record && array->record->field_count) possible |= 1U << role;
        if (array_has_text(array) || array_has_flags(array)) needed |= 1U << role;
    }
    const unsigned some = possible & (unsigned)rng_next(rng);
    unsigned zips = some && rng_one_in(rng, 2) ? some | needed : possible;
    FOR_EACH_ROLE_IN (role, job_case->in_place)
        zips = (zips & ~(1U << role)) | (zips >> role_source(role) & 1) << role;
    return zips;
}

static uniqd_equality choose_equality(struct rng *rng, const struct job_signature *signature) {
    const uniqd_equality equality = signature->function ? 0 : any_equality(rng);
    return equality == UNIQD_BITWISE && (signature->b.type || signature->tolerant)
               ? UNIQD_NANS_EQUAL
               : equality;
}

void try_zipped(struct target *target, struct rng *rng, struct case_spec spec) {
    static const unsigned paddings[] = {0, 0, 1, 3, 4, 7, 8, 40};
    const uniqd_operation operation = spec.form.operation;
    spec.has_aux = true;
    spec.signature.equality = choose_equality(rng, &spec.signature);
    spec.has_set = has_unary_predicate(operation) && !spec.signature.function && rng_one_in(rng, 3);
    if (operation == UNIQD_OP_DISTINCT && rng_one_in(rng, 2)) spec.keys = spec.length / 3 + 1;
    if (rng_one_in(rng, 4)) spec.rows = any_rows(rng);
    struct job_case job_case;
    generate_case(&job_case, rng, &spec);
    job_case.text_padding = RNG_PICK(rng, paddings);
    FOR_EACH_ROLE_IN (role, choose_zips(&job_case, rng)) zip_role(&job_case, rng, role, false);
    try_case(target, rng, &job_case, rng_one_in(rng, 2));
}

/* A single pass on a few packed columns, which a job in a stream takes where they lie. */
static void try_direct(struct target *target, struct rng *rng, struct case_spec spec) {
    static const struct test_dtype carries[] = {NUMBER(U8), NUMBER(I32), NUMBER(F64), RECORD(int2),
                                                RECORD(unaligned)};
    spec.has_aux = true;
    spec.unwanted = ROLE_BIT(COUNTS) | ROLE_BIT(INDICES) | ROLE_BIT(INVERSE);
    spec.carry = RNG_PICK(rng, carries);
    spec.signature.equality = choose_equality(rng, &spec.signature);
    struct job_case job_case;
    generate_case(&job_case, rng, &spec);
    job_case.job.min_length = 0;
    FOR_EACH_ROLE_IN (role, job_roles(&job_case.job)) {
        const uniqd_record *record = job_array(&job_case.job, role)->record;
        if (record) zip_role(&job_case, rng, role, true);
    }
    const bool is_aligned = rng_one_in(rng, 2);
    for (unsigned slot = 0; is_aligned && slot < ROLE_COUNT + job_case.part_count; slot++)
        job_case.layouts[slot].before.length = 0;
    try_case(target, rng, &job_case, rng_one_in(rng, 2));
}

static void try_direct_zips(struct target *target, struct rng *rng) {
    static const struct test_dtype inputs[] = {RECORD(int2),    RECORD(unaligned), RECORD(pixel),
                                               RECORD(double2), RECORD(padded),    RECORD(swapped)};
    static const struct job_form forms[] = {
        {UNIQD_OP_COUNT, false},    {UNIQD_OP_FIND, false},         {UNIQD_OP_EQUAL, false},
        {UNIQD_OP_MISMATCH, false}, {UNIQD_OP_UNIQUE_COUNT, false}, {UNIQD_OP_ADJACENT_FIND, false},
        {UNIQD_OP_UNIQUE, false},   {UNIQD_OP_SELECT, false},       {UNIQD_OP_UNIQUE, true},
        {UNIQD_OP_SELECT, true}};
    /* On a GPU, several tiles for each block. */
    const uint64_t longest = is_real_gpu(target) ? 3000000 : 20000;
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 8); round++)
        for (size_t i = 0; i < COUNT_OF(inputs) * COUNT_OF(forms); i++) {
            const uint64_t lengths[] = {length_at_flag_edge(rng) % 5000, rng_below(rng, 20000),
                                        rng_between(rng, longest / 2, longest)};
            try_direct(target, rng,
                       (struct case_spec){forms[i % COUNT_OF(forms)],
                                          {.a = inputs[i / COUNT_OF(forms)]},
                                          .length = lengths[(i + round) % COUNT_OF(lengths)]});
        }
    /* Only the carry is a zip. */
    for (unsigned i = 0; i < 8; i++)
        try_direct(target, rng,
                   (struct case_spec){{i % 2 ? UNIQD_OP_UNIQUE : UNIQD_OP_SELECT, i / 2 % 2},
                                      {.a = NUMBER(I16)},
                                      .length = rng_below(rng, 20000)});
}

static void try_expressions(struct target *target, struct rng *rng) {
    for (const struct reference_function *function = reference_functions;
         function < reference_functions + reference_function_count; function++) {
        if (!function->a.record || !is_sampled(target, rng, 8)) continue;
        const struct job_form form = {function->b.type ? UNIQD_OP_UNIQUE : UNIQD_OP_SELECT,
                                      rng_one_in(rng, 2)};
        try_zipped(target, rng,
                   (struct case_spec){form,
                                      {function->a, function->b, .function = function},
                                      .length = length_at_flag_edge(rng) % 1000});
    }
}

/* With default slices, past the end of the staging buffer. */
static void try_long_zips(struct target *target, struct rng *rng) {
    static const struct job_form forms[] = {{UNIQD_OP_UNIQUE, true},  {UNIQD_OP_SELECT, false},
                                            {UNIQD_OP_DIFF, false},   {UNIQD_OP_COPY, false},
                                            {UNIQD_OP_UNIQUE, false}, {UNIQD_OP_SELECT, true}};
    const uint64_t length = target->has_short_slices ? 30000 : 200000;
    const uint64_t first = rng_below(rng, COUNT_OF(forms));
    for (uint64_t i = 0; i < divide_up(rounds_for(target), 4); i++)
        try_zipped(target, rng,
                   (struct case_spec){forms[(first + i) % COUNT_OF(forms)],
                                      {.a = RECORD(table)},
                                      .length = length});
    try_zipped(target, rng,
               (struct case_spec){
                   {.operation = UNIQD_OP_DISTINCT}, {.a = RECORD(int2)}, .length = length / 4});
}

void try_zips(struct target *target, struct rng *rng) {
    const uint64_t count =
        is_real_gpu(target) ? MIN(1 + test_rounds(), COUNT_OF(records)) : COUNT_OF(records);
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 8); round++)
        for (size_t i = 0; i < count; i++)
            for (size_t form = 0; form < COUNT_OF(all_forms); form++)
                try_zipped(target, rng,
                           (struct case_spec){all_forms[form],
                                              {.a = records[i]},
                                              .length = length_at_flag_edge(rng) % 5000});
    try_expressions(target, rng);
    try_long_zips(target, rng);
    if (target->backend->on == UNIQD_ON_STREAM) try_direct_zips(target, rng);
}
