/* What the differential test lacks of times and nullable columns: expressions, any mix of types,
 * and values that are bits. Whole jobs are checked against plain loops over their cells. */
#include <math.h>
#include <stdlib.h>

#include "kernels/backend/gpu.h"
#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "proto/model/columns.h"
#include "proto/model/rules.h"
#include "tests/differential/reference.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

enum { MAX_COLUMNS_DRAWN = 4, MAX_BLOCKS = 256, ROUNDS = 150, GPU_ROUNDS = 2 };

static struct backend *backend;
static struct rng rng;
static void *blocks[MAX_BLOCKS];
static unsigned block_count;

/* Until the round ends. */
static void *allocate(size_t bytes) {
    if (block_count == MAX_BLOCKS) ck_abort_msg("too many blocks");
    return blocks[block_count++] = test_alloc(MAX(bytes, 1));
}

static uniqd_array zeros(uniqd_type type, uint64_t length) {
    return (uniqd_array){type, length, .data = allocate(length * type_size(type))};
}

/* Tables */

struct cell {
    double value;
    bool is_missing;
};

struct table {
    unsigned width;
    uniqd_type types[MAX_COLUMNS_DRAWN];
    struct cell (*rows)[MAX_COLUMNS_DRAWN];
    uniqd_array array;
};

static void store(uniqd_array array, uint64_t i, long double value) {
    const uniqd_type type = type_is_time(array.type) ? UNIQD_I64 : type_part(array.type);
    const uint64_t bits = reference_bits(type, value);
    char *const bytes = array.data;
    if (type == UNIQD_BITS) bytes[i / 8] = (char)(bytes[i / 8] | (value != 0) << i % 8);
    else element_set(bytes, type_size(type), type_is_complex(array.type) ? 2 * i : i, bits);
}

static long double load(uniqd_array array, uint64_t i) {
    const uniqd_type type = type_is_time(array.type) ? UNIQD_I64 : type_part(array.type);
    return reference_value(
        type, element_get(array.data, type_size(type), type_is_complex(array.type) ? 2 * i : i));
}

static uniqd_array truths(uint64_t length) {
    return rng_one_in(&rng, 2) ? zeros(UNIQD_BITS, divide_up(length, 8))
                               : zeros(UNIQD_BOOL, length);
}

static double draw_value(uniqd_type type, unsigned spread) {
    if (type == UNIQD_BOOL) return (double)rng_below(&rng, 2);
    if (type_kind(type) == KIND_FLOAT && rng_one_in(&rng, 9)) return NAN;
    if (type_size(type_part(type)) == 8 && spread > 3 && rng_one_in(&rng, 9)) return -0x1p50;
    return (double)rng_below(&rng, spread) - (type_kind(type) != KIND_UNSIGNED);
}

/* What lies under a flag is arbitrary, and a time may be missing by NaT alone. */
static void draw_column(struct table *table, unsigned column, uniqd_array values,
                        uniqd_array flags) {
    static const unsigned rarities[] = {1, 2, 7, 300}, spreads[] = {2, 3, 4, 60};
    const uniqd_type type = table->types[column];
    const unsigned rarity = RNG_PICK(&rng, rarities), spread = RNG_PICK(&rng, spreads);
    for (uint64_t i = 0; i < table->array.length; i++) {
        const bool is_flagged = flags.type && rng_one_in(&rng, rarity);
        const bool is_nat = type_is_time(type) && rng_one_in(&rng, 2 * rarity);
        const double value = draw_value(type, spread);
        table->rows[i][column] = (struct cell){value, is_flagged || is_nat};
        store(values, i, is_nat ? (long double)UNIQD_NAT : value);
        if (flags.type == UNIQD_BITS) store(flags, i, !is_flagged);
        else if (is_flagged) ((uint8_t *)flags.data)[i] = (uint8_t)rng_between(&rng, 1, 255);
    }
}

/* Gives the field's offset, which is sometimes not aligned. */
static uint32_t place_field(uniqd_record *record, uniqd_type type) {
    const size_t size = type_size(type);
    const uint32_t offset = (uint32_t)round_up(record->size, rng_one_in(&rng, 4) ? 1 : size);
    record->size = offset + (uint32_t)size;
    return offset;
}

/* Of one column it is an unnamed one, or perhaps a plain array. Else they are called p, q... */
static struct table draw_table(const uniqd_type *types, unsigned width, uint64_t length) {
    static const char *const names[] = {"p", "q", "r", "s"};
    struct table table = {width, .rows = allocate(length * sizeof *table.rows)};
    uniqd_field *fields = allocate(2 * sizeof *fields * width);
    uniqd_array *children = allocate(2 * sizeof *children * width);
    uniqd_record *record = allocate(sizeof *record);
    record->fields = fields;
    table.array = (uniqd_array){UNIQD_RECORD, length, .record = record, .children = children};
    for (unsigned i = 0; i < width; i++) {
        const uniqd_type type = table.types[i] = types[i];
        const uniqd_array values = type == UNIQD_BOOL ? truths(length) : zeros(type, length);
        const uniqd_array flags = rng_one_in(&rng, 3) ? (uniqd_array){0} : truths(length);
        draw_column(&table, i, values, flags);
        children[record->field_count] = values;
        fields[record->field_count++] =
            (uniqd_field){width > 1 ? names[i] : NULL, type, place_field(record, type), 0};
        if (!flags.type) continue;
        children[record->field_count] = flags;
        fields[record->field_count++] =
            (uniqd_field){NULL, UNIQD_MISSING, place_field(record, UNIQD_MISSING), 0};
    }
    if (record->field_count == 1 && children->type != UNIQD_BITS && !rng_one_in(&rng, 4))
        table.array = *children;
    return table;
}

static uint64_t draw_length(void) { return rng_below(&rng, rng_one_in(&rng, 5) ? 20000 : 200); }

static const uniqd_type real_types[] = {UNIQD_BOOL, UNIQD_I8,      UNIQD_U16, UNIQD_I32,
                                        UNIQD_I64,  UNIQD_F16,     UNIQD_F32, UNIQD_F64,
                                        UNIQD_TIME, UNIQD_DURATION};

static struct table any_table(uint64_t length) {
    uniqd_type types[MAX_COLUMNS_DRAWN];
    for (unsigned i = 0; i < MAX_COLUMNS_DRAWN; i++)
        types[i] = rng_one_in(&rng, 12) ? UNIQD_C64 : RNG_PICK(&rng, real_types);
    const uint64_t width = rng_one_in(&rng, 2) ? 1 : rng_between(&rng, 2, MAX_COLUMNS_DRAWN);
    return draw_table(types, (unsigned)width, length);
}

/* One that can be compared with it. */
static struct table table_like(const struct table *table, uint64_t length) {
    uniqd_type types[MAX_COLUMNS_DRAWN];
    for (unsigned i = 0; i < table->width; i++) {
        types[i] = RNG_PICK(&rng, real_types);
        if (type_is_time(types[i]) || type_is_time(table->types[i])) types[i] = table->types[i];
    }
    return draw_table(types, table->width, length);
}

static uniqd_array output_for(const struct table *table) {
    uniqd_array output = table->array;
    if (!output.record) return zeros(output.type, output.length);
    uniqd_array *children = allocate(output.record->field_count * sizeof *children);
    for (uint32_t i = 0; i < output.record->field_count; i++) {
        const uniqd_type type = output.record->fields[i].type;
        children[i] = zeros(type == UNIQD_MISSING ? UNIQD_BOOL : type, output.length);
    }
    output.children = children;
    return output;
}

/* The reference */

static bool cells_same(struct cell a, struct cell b, bool nans_equal) {
    if (a.is_missing || b.is_missing) return nans_equal && a.is_missing && b.is_missing;
    return a.value == b.value || (nans_equal && isnan(a.value) && isnan(b.value));
}

static bool rows_same(const struct cell *a, const struct cell *b, unsigned width, bool nans_equal) {
    for (unsigned i = 0; i < width; i++)
        if (!cells_same(a[i], b[i], nans_equal)) return false;
    return true;
}

static int compare_rows(const struct cell *a, const struct cell *b, unsigned width) {
    for (unsigned i = 0; i < width; i++) {
        if (cells_same(a[i], b[i], true)) continue;
        if (a[i].is_missing || b[i].is_missing) return a[i].is_missing ? 1 : -1;
        return isnan(a[i].value) || a[i].value > b[i].value ? 1 : -1;
    }
    return 0;
}

static bool holds_cell(uniqd_array values, const uniqd_array *mask, uint64_t at, struct cell cell) {
    if (mask && ((const uint8_t *)mask->data)[at] != cell.is_missing) return false;
    if (cell.is_missing) return load(values, at) == (type_is_time(values.type) ? UNIQD_NAT : 0);
    return cells_same((struct cell){(double)load(values, at), false}, cell, true);
}

static bool holds_row(const uniqd_array *output, uint64_t at, const struct cell *row) {
    if (!output->record) return holds_cell(*output, NULL, at, *row);
    FOR_EACH_COLUMN (column, output->record) {
        const uniqd_array *mask =
            column.missing == NO_FIELD ? NULL : output->children + column.missing;
        if (!holds_cell(output->children[column.values], mask, at, *row++)) return false;
    }
    return true;
}

/* Check's own assertions write to a pipe even when they pass. */
#define EXPECT(condition)                                                                          \
    if (!(condition)) ck_abort_msg("%s", #condition)

static uniqd_result run(uniqd_job job) {
    struct task task;
    uniqd_result result;
    uniqd_error err;
    job.size = sizeof job;
    if (job_validate(&job, &err) ||
        task_open(&task, &job, (struct backend *[ROLE_COUNT]){0}, &err) ||
        task_run(&task, backend, &result, &err))
        ck_abort_msg("%s", err.message);
    task_close(&task);
    return result;
}

/* Distinct */

/* Keys are packed by the types of their columns, so this draws any mix. It tries whole rows too. */
static void try_distinct(void) {
    const struct table table = any_table(draw_length());
    const uint64_t length = table.array.length;
    const uniqd_job job = {.operation = UNIQD_OP_DISTINCT,
                           .input = table.array,
                           .output = output_for(&table),
                           .indices = zeros(UNIQD_I64, length),
                           .inverse = zeros(UNIQD_I64, length),
                           .equality = rng_between(&rng, UNIQD_NANS_UNEQUAL, UNIQD_BITWISE),
                           .unsorted = rng_one_in(&rng, 3),
                           .whole_rows = rng_one_in(&rng, 4)};
    uniqd_job by_rows = job;
    by_rows.row_length = job.whole_rows;
    const uint64_t count = run(by_rows).count;
    const bool nans_equal = job.equality != UNIQD_NANS_UNEQUAL;
    const uint64_t *firsts = job.indices.data, *inverse = job.inverse.data;
    for (uint64_t i = 0; i < length; i++) {
        EXPECT(inverse[i] < count && firsts[inverse[i]] <= i);
        EXPECT(firsts[inverse[i]] == i ||
               rows_same(table.rows[firsts[inverse[i]]], table.rows[i], table.width, nans_equal));
    }
    for (uint64_t i = 0; i < count; i++) {
        const struct cell *row = table.rows[firsts[i]];
        EXPECT(inverse[firsts[i]] == i && holds_row(&job.output, i, row));
        if (!i) continue;
        const struct cell *previous = table.rows[firsts[i - 1]];
        EXPECT(!rows_same(previous, row, table.width, nans_equal));
        EXPECT(job.unsorted ? firsts[i - 1] < firsts[i]
                            : compare_rows(previous, row, table.width) <= 0);
    }
    /* With no indices it takes other routes, and may make its output of the keys. */
    const uniqd_job values = {.operation = UNIQD_OP_DISTINCT,
                              .input = table.array,
                              .output = output_for(&table),
                              .equality = job.equality};
    EXPECT(run(values).count == count);
    for (uint64_t i = 0; i < count && !job.unsorted; i++)
        EXPECT(holds_row(&values.output, i, table.rows[firsts[i]]));
}

/* Logic */

/* With these, `and` is the lesser and `or` the greater. */
enum { NO, UNKNOWN, YES };
#define KNOWN(truth) ((truth) ? YES : NO)
#define OF(cell, truth) ((cell).is_missing ? UNKNOWN : KNOWN(truth))
#define OF_BOTH(truth) (x.is_missing || y.is_missing ? UNKNOWN : KNOWN(truth))
#define NOT(truth) (YES - (truth))

/* In each, u and v stand for the two values. */
#define EXPRESSIONS(X)                                                                             \
    X("u", OF(x, u != 0))                                                                          \
    X("not u", OF(x, u == 0))                                                                      \
    X("u != 1", OF(x, u != 1))                                                                     \
    X("not u > 0", OF(x, !(u > 0)))                                                                \
    X("u < 0 or u > 1", OF(x, u<0 || u> 1))                                                        \
    X("u not in (0, 2)", OF(x, u != 0 && u != 2))                                                  \
    X("-1 < abs(u.real) * 2 <= 2", OF(x, fabs(u) <= 1))                                            \
    X("isnull(u)", KNOWN(x.is_missing))                                                            \
    X("not isnan(u)", KNOWN(!x.is_missing && !isnan(u)))                                           \
    X("not isfinite(u) and not isinf(u)", KNOWN(x.is_missing || isnan(u)))                         \
    X("isnull(u) or u > 0", KNOWN(x.is_missing || u > 0))                                          \
    X("not (isfinite(u) and u > 0)", KNOWN(x.is_missing || !(u > 0)))                              \
    X("isnull(u - v)", KNOWN(x.is_missing || y.is_missing))                                        \
    X("u == v", OF_BOTH(u == v))                                                                   \
    X("u != v", OF_BOTH(u != v))                                                                   \
    X("~((u > 0) ^ (v > 0))", OF_BOTH((u > 0) == (v > 0)))                                         \
    X("(u > 0) | (v > 0)", MAX(OF(x, u > 0), OF(y, v > 0)))                                        \
    X("not (u > 0 or v > 0)", NOT(MAX(OF(x, u > 0), OF(y, v > 0))))                                \
    X("not (u > 0 and v > 0)", NOT(MIN(OF(x, u > 0), OF(y, v > 0))))                               \
    X("isnull(u > 0 and v > 0)", KNOWN(MIN(OF(x, u > 0), OF(y, v > 0)) == UNKNOWN))                \
    X("u not in (v, 1)", NOT(MAX(OF_BOTH(u == v), OF(x, u == 1))))

#define AS_TEXT(text, truth) text,
static const char *const expressions[] = {EXPRESSIONS(AS_TEXT)};

static bool is_true(size_t expression, struct cell x, struct cell y) {
    const double u = x.value, v = y.value;
#define AS_TRUTH(text, truth) truth,
    const int truths[] = {EXPRESSIONS(AS_TRUTH)};
    return truths[expression] == YES;
}

static const char *spelled(const char *expression, const char *u, const char *v) {
    char *text = allocate(3 * strlen(expression) + 1), *end = text;
    for (const char *at = expression; *at; at++) {
        if (*at == 'u' && at[1] != 'l') end = stpcpy(end, u);
        else if (*at == 'v') end = stpcpy(end, v);
        else *end++ = *at;
    }
    return text;
}

static void try_expression(void) {
    const uniqd_type types[] = {RNG_PICK(&rng, real_types), RNG_PICK(&rng, real_types)};
    const uint64_t length = draw_length();
    const struct table one = draw_table(types, 1, length), two = draw_table(types, 2, length);
    const struct table other = draw_table(types + 1, 1, length);
    const size_t which = rng_below(&rng, COUNT_OF(expressions));
    uint64_t of_one = 0, of_two = 0, first_false = length;
    for (uint64_t i = length; i--;) {
        of_one += is_true(which, one.rows[i][0], one.rows[i][0]);
        of_two += is_true(which, two.rows[i][0], two.rows[i][1]);
        if (!is_true(which, one.rows[i][0], other.rows[i][0])) first_false = i;
    }
    uniqd_job job = {.operation = UNIQD_OP_COUNT, .input = two.array};
    job.predicate.text = spelled(expressions[which], "x.p", "x.q");
    ck_assert_msg(run(job).count == of_two, "%s", job.predicate.text);
    job.input = one.array;
    job.predicate.text = spelled(expressions[which], "x", "x");
    ck_assert_msg(run(job).count == of_one, "%s", job.predicate.text);
    job.operation = UNIQD_OP_MISMATCH;
    job.other = other.array;
    job.predicate.text = spelled(expressions[which], "a", "b");
    ck_assert_msg(run(job).index == first_false, "%s", job.predicate.text);
}

static void try_whole_records(void) {
    const struct table a = any_table(draw_length()), b = table_like(&a, a.array.length);
    uint64_t non_zero = 0, all_zero = 0, not_known_to_differ = 0;
    for (uint64_t i = 0; i < a.array.length; i++) {
        int any = NO, all = YES;
        for (unsigned column = 0; column < a.width; column++) {
            const struct cell x = a.rows[i][column], y = b.rows[i][column];
            any = MAX(any, OF(x, x.value != 0));
            all = MIN(all, OF_BOTH(x.value == y.value));
        }
        non_zero += any == YES;
        all_zero += any == NO;
        not_known_to_differ += all != NO;
    }
    uniqd_job job = {.operation = UNIQD_OP_COUNT, .input = a.array};
    EXPECT(run(job).count == non_zero);
    job.predicate.text = "not x";
    EXPECT(run(job).count == all_zero);
    job = (uniqd_job){.operation = UNIQD_OP_DIFF, a.array, b.array, .predicate.text = "a != b"};
    EXPECT(run(job).count == not_known_to_differ);
}

static void (*const trials[])(void) = {try_distinct, try_expression, try_whole_records};

/* Short slices make bits start at every place in a byte. */
static void run_trial(int trial, unsigned rounds) {
    const uint64_t usual = backend->slice_bytes;
    rng = rng_for((uint64_t)trial);
    for (unsigned round = 0; round < rounds; round++) {
        backend->slice_bytes = round % 2 ? usual : 16 * KIB;
        trials[trial]();
        while (block_count) free(blocks[--block_count]);
    }
    backend->ops->close(backend);
}

START_TEST(the_cpu_agrees_with_plain_loops) {
    uniqd_error err;
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 2}, &backend, &err), UNIQD_OK);
    run_trial(_i, ROUNDS * (unsigned)test_setting("UNIQD_TEST_ROUNDS", 2));
}
END_TEST

START_TEST(a_gpu_agrees_with_plain_loops) {
    struct gpu_identity gpus[MAX_GPUS];
    unsigned count;
    uniqd_error err;
    if (gpu_list(gpus, &count, &err) || gpu_open(gpus, &backend, &err))
        test_skip_without_gpu(err.message);
    else run_trial(_i, GPU_ROUNDS * (unsigned)test_setting("UNIQD_TEST_ROUNDS", 2));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("missing");
    test_add_rows(test_case(suite, "cpu"), the_cpu_agrees_with_plain_loops, trials);
    test_add_rows(test_case(suite, "gpu"), a_gpu_agrees_with_plain_loops, trials);
    return suite;
}
