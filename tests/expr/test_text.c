/* Expressions on text, whose programs read it as codes. */
#include "tests/expr/lowering.h"
#include "tests/support/harness.h"

struct staged {
    uint32_t city, home;
    int64_t at;
    int32_t size;
    uint8_t lacks_city;
};

static const uniqd_field fields[] = {{"city", UNIQD_TEXT, offsetof(struct staged, city), 0},
                                     {.type = UNIQD_OFFSETS},
                                     {NULL, UNIQD_MISSING, offsetof(struct staged, lacks_city), 0},
                                     {"home", UNIQD_TEXT, offsetof(struct staged, home), 0},
                                     {.type = UNIQD_OFFSETS},
                                     {"at", UNIQD_TIME, offsetof(struct staged, at), 0},
                                     {"size", UNIQD_I32, offsetof(struct staged, size), 0}};
static const uniqd_record record = {sizeof(struct staged), COUNT_OF(fields), fields};

static struct staged rows[] = {{.city = 0, .home = 0},
                               {.city = 1, .home = 0},
                               {.city = 2, .home = 2},
                               {.city = 7, .home = 1},
                               {.lacks_city = FLAG_MISSING}};

static uniqd_status lower(const char *text, struct predicate *out, uniqd_error *err) {
    const uniqd_job job = {.input = {UNIQD_RECORD, COUNT_OF(rows), rows, .record = &record},
                           .predicate.text = text};
    return lower_job(&job, SOURCE_ELEMENT, out, err);
}

#define LITERALS(count, strings) strings, count, sizeof(strings)

static const struct {
    const char *text;
    uint64_t passing; /* a bit for each row */
    struct text_use use;
} accepted[] = {
    {"x.city", 0xe, {LITERALS(1, ""), false}},
    {"not bool(x.city)", 0x1, {LITERALS(1, ""), false}},
    {"x.city == ''", 0x1, {LITERALS(1, ""), false}},
    {"x.city != 'Oslo'", 0xd, {LITERALS(2, "\0Oslo"), false}},
    {"'Rome' == x.home", 0x8, {LITERALS(2, "\0Rome"), false}},
    {"x.city in ('it\\'s', \"Rome\", \"it's\")", 0x6, {LITERALS(3, "\0it's\0Rome"), false}},
    {"x.city not in ('a', 'b')", 0x9, {LITERALS(3, "\0a\0b"), false}},
    {"x.city == x.home", 0x5, {LITERALS(1, ""), true}},
    {"x[\"city\"] != x.home or 'a' == 'b'", 0xa, {LITERALS(3, "\0a\0b"), true}},
    {"isnull(x.city) and isnan(x.city) and not isnull(x.home)", 0x10, {LITERALS(1, ""), false}},
};

START_TEST(a_program_lists_its_literals_and_reads_their_codes) {
    struct predicate predicate;
    uniqd_error err;
    ck_assert_msg(lower(accepted[_i].text, &predicate, &err) == UNIQD_OK, "%s", err.message);
    uint64_t passing = 0;
    const uniqd_job job = {.input = {UNIQD_RECORD, COUNT_OF(rows), rows, .record = &record}};
    compute_flags(&job, &predicate, 0, &passing);
    ck_assert_uint_eq(passing, accepted[_i].passing);
    const struct text_use got = program_text_use(predicate.program), want = accepted[_i].use;
    ck_assert_uint_eq(got.literal_count, want.literal_count);
    ck_assert_uint_eq(got.literal_bytes, want.literal_bytes);
    ck_assert_mem_eq(got.literals, want.literals, want.literal_bytes);
    ck_assert(got.compares_columns == want.compares_columns);
    program_free(predicate.program);
}
END_TEST

static const struct {
    const char *text, *cause;
} refused[] = {
    {"x.city < 'b'", "no order"},
    {"x.city + 1", "text is no number"},
    {"-'a'", "text is no number"},
    {"u32(x.city) == 1", "text is no number"},
    {"x.city.real", "text is no number"},
    {"x.city == 1", "text with a number"},
    {"x.size in (1, 'a')", "text with a number"},
    {"x.at > '2024-01-01'", "a time with text"},
    {"x == 'a'", "needs one number"},
    {"isnull(x)", "needs one number"},
};

START_TEST(what_text_does_not_take_is_named) {
    struct predicate predicate;
    uniqd_error err;
    ck_assert_int_eq(lower(refused[_i].text, &predicate, &err), UNIQD_E_INVALID);
    ck_assert_msg(strstr(err.message, refused[_i].cause), "%s", err.message);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("text");
    TCase *tcase = test_case(suite, "text");
    test_add_rows(tcase, a_program_lists_its_literals_and_reads_their_codes, accepted);
    test_add_rows(tcase, what_text_does_not_take_is_named, refused);
    return suite;
}
