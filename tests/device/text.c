/* What the differential test lacks of text: expressions, long words that are nearly alike, columns
 * split between host and device, tables that fill, and bad offsets. */
#include <stdlib.h>

#include "tests/device/cases.h"
#include "tests/device/probe.h"
#include "tests/device/text_tables.h"

static const uniqd_place places[] = {UNIQD_ON_CALLER, UNIQD_ON_CPU, UNIQD_ON_GPU, UNIQD_ON_STREAM};

static struct client_fixture fixture;
static struct rng rng;
static uniqd_result result;

static bool open_place(uniqd_place place) {
    if (place == UNIQD_ON_CALLER || place == UNIQD_ON_STREAM) {
        if (place == UNIQD_ON_STREAM && !open_gpu()) return false;
        fixture = fixture_open(TRANSPORT_EMBEDDED);
    } else {
        if (!cuda_load(is_real)) return false;
        const enum test_gpus gpus = is_real ? TEST_REAL_GPUS : TEST_SIMULATED_GPUS;
        fixture = fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = gpus});
        cuda_start();
    }
    fixture.place = place;
    return true;
}

static uniqd_status run(uniqd_job job) {
    job.on = fixture.place;
    return uniqd_run(fixture.client, &job, &result, &err);
}

static uniqd_array numbers(uint64_t length) { return round_array(UNIQD_I64, length); }

/* The analyzer cannot see that a job's arrays have any. */
static void *data_of(uniqd_array array) {
    if (!array.data) abort();
    return array.data;
}

static void expect_number(uniqd_array array, uint64_t index, int64_t want) {
    const int64_t got = ((const int64_t *)data_of(array))[index];
    if (got != want) ck_abort_msg("at %lu: got %ld, not %ld", index, got, want);
}

/* For a job whose indices are those of the flags. */
static void expect_flagged(uniqd_job job, const bool *flags) {
    job.indices = numbers(job.input.length);
    MUST(run(job));
    uint64_t count = 0;
    for (uint64_t i = 0; i < job.input.length; i++)
        if (flags[i]) expect_number(job.indices, count++, (int64_t)i);
    ck_assert_uint_eq(result.count, count);
}

static uint64_t first_of(const bool *flags, uint64_t length, bool wanted) {
    uint64_t index = 0;
    while (index < length && flags[index] != wanted) index++;
    return index;
}

static bool are_same(const struct text_table *table, const int *a, const int *b,
                     bool missing_is_same) {
    for (unsigned at = 0; at < table->width; at++)
        if (a[at] != b[at] || (a[at] == NO_CELL && !missing_is_same)) return false;
    return true;
}

/* The questions */

static const char *const conditions[] = {NULL, "x.p == 'a'", "x.p != 'b'", "x.p in ('', 'b', 'zz')",
                                         "x.p == x.q || x.q == 'b'"};

static bool passes(const struct text_table *table, unsigned condition, const int *row) {
    const int a = rank_of_word("a"), b = rank_of_word("b");
    switch (condition) {
    case 0: return row[0] > 0 || row[1] > 0 || row[2] > 0;
    case 1: return row[0] == a;
    case 2: return row[0] != b && row[0] != NO_CELL;
    case 3: return row[0] == 0 || row[0] == b;
    default: return (row[0] == row[1] && row[0] != NO_CELL) || row[1] == b;
    }
}

static void check_elements(const struct text_table *table) {
    const uint64_t length = table->zip.length;
    const unsigned condition = (unsigned)rng_below(&rng, COUNT_OF(conditions) - !table->is_text[1]);
    bool *flags = round_array(UNIQD_BOOL, length).data;
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = table->zip,
                              .predicate.text = conditions[condition]);
    for (uint64_t i = 0; i < length; i++) flags[i] = passes(table, condition, table->rows[i]);
    MUST(run(job));
    ck_assert_uint_eq(result.index, first_of(flags, length, true));
    job.operation = UNIQD_OP_SELECT;
    expect_flagged(job, flags);
}

static const char *const likenesses[] = {NULL, NULL, "a.p == b.p", "a.p == 'a' || b.p == ''"};

static bool are_alike(const struct text_table *table, unsigned likeness, const int *a,
                      const int *b) {
    if (likeness < 2) return are_same(table, a, b, likeness);
    return likeness == 2 ? *a == *b && *a != NO_CELL : *a == rank_of_word("a") || *b == 0;
}

static uniqd_job comparing(uniqd_operation operation, uniqd_array input, unsigned likeness) {
    return UNIQD_JOB(.operation = operation, .input = input, .predicate.text = likenesses[likeness],
                     .equality = likeness == 1 ? UNIQD_NANS_EQUAL : UNIQD_DEFAULT_EQUALITY);
}

static void check_pairs(const struct text_table *table) {
    const uint64_t length = rng_one_in(&rng, 4) ? table->zip.length / 2 : table->zip.length;
    const unsigned likeness = (unsigned)rng_below(&rng, COUNT_OF(likenesses));
    const struct text_table other = draw_similar(table, length);
    bool *flags = round_array(UNIQD_BOOL, length).data;
    for (uint64_t i = 0; i < length; i++)
        flags[i] = !are_alike(table, likeness, table->rows[i], other.rows[i]);
    uniqd_job job = comparing(UNIQD_OP_MISMATCH, table->zip, likeness);
    job.other = other.zip;
    MUST(run(job));
    ck_assert_uint_eq(result.index, first_of(flags, length, true));
    job.operation = length == table->zip.length ? UNIQD_OP_DIFF : UNIQD_OP_EQUAL;
    if (job.operation == UNIQD_OP_DIFF) expect_flagged(job, flags);
    else MUST(run(job));
    ck_assert(result.equal == (first_of(flags, length, true) == table->zip.length));
}

static void check_neighbours(const struct text_table *table) {
    const uint64_t length = table->zip.length;
    const unsigned likeness = (unsigned)rng_below(&rng, COUNT_OF(likenesses));
    bool *heads = round_array(UNIQD_BOOL, length).data;
    for (uint64_t i = 0; i < length; i++)
        heads[i] = !i || !are_alike(table, likeness, table->rows[i - 1], table->rows[i]);
    expect_flagged(comparing(UNIQD_OP_UNIQUE, table->zip, likeness), heads);
    MUST(run(comparing(UNIQD_OP_ADJACENT_FIND, table->zip, likeness)));
    ck_assert_uint_eq(result.index + result.found, first_of(heads, length, false));
}

static void check_set(const struct text_table *table) {
    const struct text_table set = draw_similar(table, rng_below(&rng, 60));
    const bool missing_is_same = rng_one_in(&rng, 2);
    uniqd_job job = comparing(UNIQD_OP_ISIN, table->zip, missing_is_same);
    job.set = set.zip;
    job.mask = round_array(UNIQD_BOOL, table->zip.length);
    MUST(run(job));
    for (uint64_t i = 0; i < table->zip.length; i++) {
        bool is_in = false;
        for (uint64_t k = 0; k < set.zip.length; k++)
            is_in |= are_same(table, table->rows[i], set.rows[k], missing_is_same);
        if (((bool *)data_of(job.mask))[i] != is_in) ck_abort_msg("isin is wrong at %lu", i);
    }
}

/* Rows by their indices. NO_CELL is last, as an unsigned number. */
static int compare_rows(const void *one, const void *other, void *table) {
    const int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    int(*rows)[MAX_WIDTH] = ((struct text_table *)table)->rows;
    for (unsigned at = 0; at < MAX_WIDTH; at++)
        if (rows[a][at] != rows[b][at])
            return (unsigned)rows[a][at] < (unsigned)rows[b][at] ? -1 : 1;
    return a < b ? -1 : 1;
}

static void check_distinct(const struct text_table *table) {
    const uint64_t length = table->zip.length;
    const bool missing_is_same = !rng_one_in(&rng, 4);
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = table->zip, .counts = numbers(length),
                  .indices = numbers(length),
                  .inverse = rng_one_in(&rng, 2) ? numbers(length) : (uniqd_array){0},
                  .unsorted = rng_one_in(&rng, 2), .min_count = rng_below(&rng, 4),
                  .equality = missing_is_same ? 0 : UNIQD_NANS_UNEQUAL);
    int64_t *firsts = numbers(length).data, *counts = numbers(length).data;
    int64_t *kept = numbers(length).data, *positions = numbers(length).data;
    uint64_t count = 0;
    for (uint64_t i = 0; i < length; i++) {
        while ((uint64_t)firsts[i] < i &&
               !are_same(table, table->rows[firsts[i]], table->rows[i], missing_is_same))
            firsts[i]++;
        counts[firsts[i]]++;
        positions[i] = -1;
    }
    for (uint64_t i = 0; i < length; i++)
        if ((uint64_t)counts[i] >= MAX(job.min_count, 1)) kept[count++] = (int64_t)i;
    if (!job.unsorted) qsort_r(kept, count, sizeof *kept, compare_rows, (void *)table);
    MUST(run(job));
    ck_assert_uint_eq(result.count, count);
    for (uint64_t i = 0; i < count; i++) {
        expect_number(job.indices, i, kept[i]);
        expect_number(job.counts, i, counts[kept[i]]);
        positions[kept[i]] = (int64_t)i;
    }
    for (uint64_t i = 0; i < job.inverse.length; i++)
        expect_number(job.inverse, i, positions[firsts[i]]);
}

START_TEST(jobs_on_text_match_plain_loops) {
    static void (*const checks[])(const struct text_table *) = {
        check_elements, check_pairs, check_neighbours, check_set, check_distinct, check_distinct};
    static const uint64_t longest[] = {2, 40, 300, 300, 3000};
    if (!open_place(places[_i])) return;
    rng = rng_for((uint64_t)_i);
    /* A GPU compiles a kernel for many a round. */
    const uint64_t rounds = test_setting("UNIQD_TEST_ROUNDS", 1) * (is_real ? 72 : 240);
    for (uint64_t round = 0; round < rounds; round++) {
        tables_begin_round(&rng,
                           places[_i] == UNIQD_ON_CALLER ? 0 : (unsigned)rng_between(&rng, 1, 3));
        const struct text_table table = draw_table(rng_below(&rng, RNG_PICK(&rng, longest)));
        checks[round % COUNT_OF(checks)](&table);
    }
    fixture_close(fixture);
}
END_TEST

/* Long columns */

static uniqd_array column_of(uniqd_array bytes, uniqd_array offsets, uniqd_array missing) {
    uniqd_array zip;
    uniqd_column column = {.values = bytes, .offsets = offsets, .missing = missing};
    if (fixture.place == UNIQD_ON_STREAM) column.offsets = to_device(PLAIN, offsets);
    MUST(uniqd_zip_columns(&column, 1, offsets.length - 1, &zip, &err));
    return zip;
}

/* Text i is the digits of i % period, but is missing if that is 7. */
static uniqd_array numerals(uint64_t length, uint64_t period) {
    const uniqd_array bytes = round_array(UNIQD_U8, 8 * length),
                      missing = round_array(UNIQD_BOOL, length);
    const uniqd_array offsets = round_array(UNIQD_I32, length + 1);
    int32_t *ends = (int32_t *)offsets.data + 1;
    for (uint64_t i = 0; i < length; i++) {
        ends[i] = ends[(int64_t)i - 1];
        for (uint64_t rest = i % period; rest; rest /= 10)
            ((char *)bytes.data)[ends[i]++] = (char)('0' + rest % 10);
        ((bool *)missing.data)[i] = i % period == 7;
    }
    return column_of(bytes, offsets, missing);
}

START_TEST(a_table_that_fills_gives_way_to_a_larger_one) {
    enum { PERIOD = 1050000, REPEATED = 100000 };
    if (!open_place(places[_i])) return;
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = numerals(PERIOD + REPEATED, PERIOD),
                  .counts = numbers(PERIOD), .unsorted = true);
    MUST(run(job));
    ck_assert_uint_eq(result.count, PERIOD);
    for (uint64_t i = 0; i < PERIOD; i++) expect_number(job.counts, i, 1 + (i < REPEATED));
    uniqd_zip_free(job.input);
    fixture_close(fixture);
}
END_TEST

/* Every fourth text is one of a few, and the others come again in the second half, some also at
 * once. */
static uint64_t skewed_key(uint64_t index, uint64_t length) {
    if (index % 4 == 0) return index / 4 % 5000 * 4;
    return (index - (index % 64 == 2)) % (length / 2);
}

/* Alone or beside a number, and with an inverse or none. */
START_TEST(counts_outlast_a_table_that_fills) {
    enum { LENGTH = 1 << 21 };
    if (!open_place(places[_i])) return;
    const uniqd_array bytes = round_array(UNIQD_U8, 3 * LENGTH), halves = numbers(LENGTH);
    const uniqd_array offsets = numbers(LENGTH + 1);
    int64_t *counts = numbers(LENGTH).data, *positions = numbers(LENGTH).data, count = 0;
    for (uint64_t i = 0; i < LENGTH; i++) {
        const uint64_t key = skewed_key(i, LENGTH);
        memcpy((char *)bytes.data + 3 * i, &key, 3);
        ((uint64_t *)offsets.data)[i + 1] = 3 * (i + 1);
        ((uint64_t *)halves.data)[i] = key / 2;
        if (!counts[key]++) positions[key] = count++;
    }
    const uniqd_array placed = places[_i] == UNIQD_ON_STREAM ? to_device(PLAIN, offsets) : offsets;
    const uniqd_column columns[] = {{.values = bytes, .offsets = placed}, {.values = halves}};
    for (unsigned way = 0; way < 3; way++) {
        uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .counts = numbers(LENGTH),
                                  .indices = numbers(LENGTH), .unsorted = true);
        if (way == 2) job.inverse = numbers(LENGTH);
        MUST(uniqd_zip_columns(columns, 1 + (way == 1), LENGTH, &job.input, &err));
        MUST(run(job));
        ck_assert_uint_eq(result.count, count);
        for (uint64_t i = 0; i < LENGTH; i++) {
            const uint64_t key = skewed_key(i, LENGTH);
            expect_number(job.counts, positions[key], counts[key]);
            expect_number(job.indices, positions[key], (int64_t)key);
            if (way == 2) expect_number(job.inverse, i, positions[key]);
        }
        uniqd_zip_free(job.input);
    }
    fixture_close(fixture);
}
END_TEST

/* With no order the CPU reads the columns where they lie, and else packs them beside codes. */
START_TEST(numbers_beside_text_are_equal_in_either_order) {
    enum { LENGTH = 1000 };
    static const uniqd_type types[] = {UNIQD_BITS, UNIQD_BOOL, UNIQD_I8,  UNIQD_F16,
                                       UNIQD_F32,  UNIQD_F64,  UNIQD_U64, UNIQD_TIME};
    static const uint8_t tops[] = {0, 1, 0x7f, 0x80, 0xff}, rests[] = {0, 0xff};
    ck_assert(open_place(UNIQD_ON_CALLER));
    rng = rng_for(0);
    const uniqd_array text = numerals(LENGTH, 3);
    for (unsigned round = 0; round < 2 * COUNT_OF(types); round++) {
        uniqd_column columns[] = {{.values = round_array(types[round / 2], LENGTH),
                                   .missing = round_array(UNIQD_BITS, LENGTH / 8)},
                                  uniqd_column_at(text, 0)};
        const size_t size = uniqd_element_size(columns->values);
        uint8_t *value = columns->values.data;
        for (unsigned i = 0; i < LENGTH; i++, value += size) {
            memset(value, RNG_PICK(&rng, rests), size);
            value[size - 1] = RNG_PICK(&rng, tops);
        }
        if (columns->values.type == UNIQD_BITS) columns->values.length /= 8;
        rng_fill(&rng, columns->missing.data, LENGTH / 8);
        uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .counts = numbers(LENGTH),
                                  .indices = numbers(LENGTH), .unsorted = true,
                                  .equality = round % 2 ? UNIQD_BITWISE : UNIQD_DEFAULT_EQUALITY);
        MUST(uniqd_zip_columns(columns, 2, LENGTH, &job.input, &err));
        MUST(run(job));
        const uint64_t count = result.count;
        const int64_t *firsts = job.indices.data, *counts = job.counts.data;
        int64_t count_at[LENGTH] = {0};
        for (uint64_t i = 0; i < count; i++) count_at[firsts[i]] = counts[i];
        job.unsorted = false;
        MUST(run(job));
        ck_assert_uint_eq(result.count, count);
        for (uint64_t i = 0; i < count; i++) expect_number(job.counts, i, count_at[firsts[i]]);
        uniqd_zip_free(job.input);
    }
    uniqd_zip_free(text);
    fixture_close(fixture);
}
END_TEST

static const struct {
    int32_t offsets[5];
    const char *words;
} bad_offsets[] = {
    {{-1, 1, 2, 3, 4}, "offset 0 is -1 and offset 4 is 4"},
    {{0, 1, 2, 3, 9}, "within the 8 bytes of their text, but offset 0 is 0 and offset 4 is 9"},
    {{0, 3, 2, 3, 4}, "input[1] must rise within the 8 bytes of their text, but offset 1 is 3"},
    {{2, 3, 1, 3, 4}, "offset 1 is 3 and offset 2 is 1"},
    {{0, 1, INT32_MAX, 3, 4}, "offset 2 is 2147483647 and offset 3 is 3"},
    {{0, 1, INT32_MIN, 3, 4}, "offset 2 is -2147483648"},
};

START_TEST(bad_offsets_are_named) {
    if (!open_place(places[_i])) return;
    for (size_t i = 0; i < COUNT_OF(bad_offsets); i++) {
        const uniqd_array zip =
            column_of(uniqd_view(UNIQD_U8, "abcdefgh", 8),
                      uniqd_view(UNIQD_I32, bad_offsets[i].offsets, 5), (uniqd_array){0});
        const uniqd_job jobs[] = {
            UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = zip),
            UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = zip),
            UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = zip, .other = zip),
            UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = zip,
                      .predicate.text = "a == b")};
        for (size_t k = 0; k < COUNT_OF(jobs); k++)
            EXPECT(run(jobs[k]), UNIQD_E_INVALID, bad_offsets[i].words);
        uniqd_zip_free(zip);
    }
    fixture_close(fixture);
}
END_TEST

struct spoiler {
    uniqd_array offsets;
    unsigned steps_left;
};

/* Between two steps of the job. Every other text then seems to be all of the bytes, or more. */
static bool spoil_offsets(void *context) {
    struct spoiler *state = context;
    if (state->steps_left--) return false;
    for (uint64_t i = 0; i < state->offsets.length; i++)
        ((uint32_t *)state->offsets.data)[i] = i % 2 ? UINT32_MAX : 0;
    return false;
}

START_TEST(offsets_that_change_mid_job_do_no_harm) {
    enum { LENGTH = 200000 };
    ck_assert(open_place(UNIQD_ON_CALLER));
    const uniqd_array zip = numerals(LENGTH, 1000);
    struct spoiler state = {uniqd_column_at(zip, 0).offsets, (unsigned)_i};
    const uniqd_status status =
        run(UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = zip, .indices = numbers(LENGTH),
                      .should_stop = spoil_offsets, .stop_context = &state));
    ck_assert_msg(status == UNIQD_OK || status == UNIQD_E_INVALID, "%s", err.message);
    if (!_i) ck_assert_uint_eq(((uint32_t *)state.offsets.data)[1], UINT32_MAX);
    uniqd_zip_free(zip);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_on_text_can_be_stopped) {
    ck_assert(open_place(UNIQD_ON_CALLER));
    unsigned times_asked = 0;
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .input = numerals(1000, 10),
                                    .should_stop = stop_at_the_third, .stop_context = &times_asked);
    EXPECT(run(job), UNIQD_E_CANCELLED, "stopped");
    uniqd_zip_free(job.input);
    fixture_close(fixture);
}
END_TEST

void add_text_tests(TCase *tcase, bool is_on_gpu) {
    const int first = is_on_gpu, end = COUNT_OF(places); /* the caller needs no GPU */
    tcase_add_loop_test(tcase, jobs_on_text_match_plain_loops, first, end);
    tcase_add_loop_test(tcase, a_table_that_fills_gives_way_to_a_larger_one, first, end);
    tcase_add_loop_test(tcase, counts_outlast_a_table_that_fills, first, end);
    tcase_add_loop_test(tcase, bad_offsets_are_named, first, end);
    if (is_on_gpu) return;
    tcase_add_loop_test(tcase, offsets_that_change_mid_job_do_no_harm, 0, 4);
    tcase_add_test(tcase, numbers_beside_text_are_equal_in_either_order);
    tcase_add_test(tcase, a_job_on_text_can_be_stopped);
}
