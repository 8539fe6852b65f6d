/* What expressions mean, how mistakes are reported, and the limits. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/model/names.h"
#include "tests/differential/reference.h"
#include "tests/expr/lowering.h"
#include "tests/support/harness.h"

static const uniqd_scalar parameters[] = {{UNIQD_SIGNED, .as.i = -3}, {UNIQD_REAL, .as.f = 0.1}};

static const struct sample_record {
    int16_t id;
    uint8_t rgb[3], odd;
    float close, pair[2];
} samples[2] = {{-7, {1, 2, 3}, 9, 0.1F, {0.0F, 4}}, {-7, {1, 2, 4}, 9, NAN, {-0.0F, 4}}};

static const uniqd_field fields[] = {
    {"id", UNIQD_I16, offsetof(struct sample_record, id), 0},
    {"rgb", UNIQD_U8, offsetof(struct sample_record, rgb), 3},
    {"\"\033", UNIQD_U8, offsetof(struct sample_record, odd), 0},
    {"adj close", UNIQD_F32, offsetof(struct sample_record, close), 0},
    {"in", UNIQD_F32, offsetof(struct sample_record, pair), 2}};
static const uniqd_record record = {sizeof(struct sample_record), COUNT_OF(fields), fields};

/* Stands for the two samples, as a and b. */
#define TWO_RECORDS UNIQD_NO_TYPE

static uniqd_job job_for(uniqd_type type, const char *text, uint64_t *bits) {
    uniqd_job job = {
        .operation = UNIQD_OP_COUNT,
        .input = {type, 1, .data = bits},
        .predicate = {.text = text, .parameters = parameters, COUNT_OF(parameters)},
    };
    if (type == UNIQD_RECORD || type == TWO_RECORDS)
        job.input = (uniqd_array){UNIQD_RECORD, 1, (void *)samples, .record = &record};
    if (type == TWO_RECORDS) {
        job.operation = UNIQD_OP_EQUAL;
        job.other = (uniqd_array){UNIQD_RECORD, 1, (void *)(samples + 1), .record = &record};
    }
    return job;
}

static bool holds(uniqd_type type, long double x, const char *text) {
    uint64_t bits = type_size(type) ? reference_bits(type, x) : 0, mask;
    const uniqd_job job = job_for(type, text, &bits);
    const struct predicate predicate = lowered(&job);
    compute_flags(&job, &predicate, widest_vectors(), &mask);
    program_free(predicate.program);
    return mask != (type == TWO_RECORDS);
}

static const struct {
    uniqd_type type;
    const char *text;
    long double x;
} truths[] = {
    {UNIQD_I32, .x = 6,
     .text = "x & 3 == 2 and x | 1 ^ 1 == 6 and 1 << x + 1 == 128 and -x * 2 + 1 == -11"},
    {UNIQD_I32, .x = 5,
     .text = "not x == 6 && !(x == 6) && (!x) == 0 && 0 == !x && !!x && i32(x > 1) + (x > 2) == 2"},
    {UNIQD_I32, .x = 5,
     .text = "1 < x <= 5 < 6 and not 9 > x > 7 and (x || 0) == true and +x != false"},
    {UNIQD_I32, .x = 5, .text = "x in (1, 2 + 3,) and x not in (4) and 0 < x in (5.0)"},
    {UNIQD_I32, .x = -7,
     .text = "x // 2 == -4 and x % 2 == 1 and div(x, 2) == -3 and rem(x, 2) == -1"},
    {UNIQD_I32, .x = 7,
     .text = "x // $0 == -3 and x % $0 == -2 and min(x, 9, $0) == -3 and max(1, x, 2) == 7"},
    {UNIQD_I32, .x = -0x1p31L, .text = "x // -1 == 0x80000000 and -x == abs(x) and x - 1 < x"},
    {UNIQD_I32, .x = -2,
     .text = "x << 64 == 0 and x << -1 == 0 and x >> 64 == -1 and x >> -1 == -1"},
    {UNIQD_I64, .x = -0x1p63L,
     .text = "x % -1 == 0 and x // 0 == 0 and x % 0 == 0 and x // -1 == x"},
    {UNIQD_I64, .x = -0x1p63L, .text = "x == -9223372036854775808 and x - 1 > 0 and abs(x) == x"},
    {UNIQD_I64, .x = 0x1p53L + 1, .text = "x != 0x1p53 and x > f64(x) and x * 1.0 == 0x1p53"},
    {UNIQD_U64, .x = 0x1p63L + 1,
     .text = "x % 10 == 9 and x > -1 and x > i64(x) and x & ~1 == x - 1"},
    {UNIQD_U32, .x = 0x1p32L - 1,
     .text = "x != -1 and i32(x) == -1 and x + 1 == 1 << 32 and u32(x + 1) == 0"},
    {UNIQD_U8, .x = 44,
     .text = "x != 300 and x == u8(300) and x > -5 and x - 45 < 0 and x / 8.0 == 5.5"},
    {UNIQD_BOOL, .x = 1, .text = "u8(x) + x == 2 and ~x == 0 and isfinite(x) and not isnan(x)"},
    {UNIQD_F64, .x = NAN, .text = "!~isnan(x) and ~isfinite(x) and ~(x > 0) and ~~isnan(x)"},
    {UNIQD_F64, .x = 3, .text = "~((x < 1) | (x > 5)) & ~isinf(x) & ~((x > 1) ^ (x > 2)) & ~false"},
    {UNIQD_I32, .x = 3, .text = "!~((x > 1) * (x > 2)) and !~max(x > 1, x > 9) and !~abs(bool(x))"},
    {UNIQD_I32, .x = 3, .text = "~x == -4 and ~((x > 1) & 1) == -2 and (x > 0) - (x < 0) == 1"},
    {UNIQD_I32, .x = 3, .text = "x & 1 == 1 and 0 < (x & 7) < 5 and ((x > 1) & (x < 5)) == true"},
    {UNIQD_I32, .x = 3, .text = "(x and x > 1) == 1 and bool(x or 2) == 1 and not (x and 0)"},
    {UNIQD_U8, .x = 5,
     .text = "~x == 250 and ~(x | 2) == 248 and ~u16(x) == 65530 and x & ~1 == 4"},
    {UNIQD_U8, .x = 5, .text = "~(x << 8) == -1281 and ~(x | 256) == -262 and ~i32(x) == -6"},
    {UNIQD_U32, .x = 0x1p32L - 1, .text = "~x == 0 and not ~x"},
    {UNIQD_U64, .x = 7, .text = "x < 1 << 63 and x < 3 * 0x4000000000000000 and x + -1 == 6"},
    {UNIQD_I32, .x = 1981, .text = "x == 2024 - 12 - 31 and x == 1994-13 and x-1-10 == 1970"},
    {UNIQD_I32, .x = 1981, .text = "4096-12 == 4084 and 10-2-3 == 5 and 2000-10.5 == 1989.5"},
    {UNIQD_F16, .x = -0.1L, .text = "abs(x) == 0.1 and -x == 0.1"},
    {UNIQD_F32, .x = 0.7L, .text = "floor(x * 10) == 7 and floor(f64(x) * 10) == 6"},
    {UNIQD_F32, .x = 0.1L,
     .text = "x == .1 and x == $1 and x == 1 / 10. and x != f64(0.1) and x == 1e-1"},
    {UNIQD_F32, .x = INFINITY,
     .text = "x > 1e300 and x != 1e300 and x == inf and isinf(-x) and u8(x) == 255"},
    {UNIQD_F32, .x = NAN,
     .text = "x and x != x and x != nan and not x < inf and isnan(min(1, x)) and !i32(x)"},
    {UNIQD_F64, .x = -7.5L,
     .text = "x // 2 == -4 and x % 2 == 0.5 and div(x, 2) == -3 and rem(x, 2) == -1.5"},
    {UNIQD_F64, .x = 1,
     .text = "x // 0.1 == 9 and x // 0 == inf and isnan(x % 0) and i8(-1.9 * x) == -1"},
    {UNIQD_F64, .x = 65519, .text = "f16(x) == 65504 and isinf(f16(x + 1)) and bf16(x) == 65536"},
    {UNIQD_BF16, .x = 0.1L, .text = "x == 0.1 and f32(x) != 0.1 and x * 1 != 0.1"},
    {UNIQD_F64, .x = 464,
     .text = "f8e4m3(x) == 448 and isnan(f8e4m3(x + 1)) and isnan(f8e4m3(-x * inf))"},
    {UNIQD_F64, .x = 61439,
     .text = "f8e5m2(x) == 57344 and f8e5m2(-x - 1) == -inf and 1 / f8e4m3(-1 / x) == -inf"},
    {UNIQD_I32, .x = 3, .text = "x.real == 3 and x.imag == 0 and (x + 1).real == 4"},
    {UNIQD_RECORD, .x = 0,
     .text = "x and x.id == x[0] == -7 and x.rgb[2] == x[3] == 3 and x.in[1] == x[7]"},
    {UNIQD_RECORD, .x = 0,
     .text = "x[\"adj close\"] == 0.1 and x['rgb'][0] == 1 and x[\"\\\"\033\"] == 9"},
    {TWO_RECORDS, .x = 0,
     .text = "a != b and a == a and b != b and a.in == b.in and a.rgb != b.rgb"},
    {TWO_RECORDS, .x = 0, .text = "b.rgb[2] - a.rgb[2] == 1 and a in (b, a)"},
};

START_TEST(an_expression_means_what_the_manual_says) {
    char opposite[256];
    snprintf(opposite, sizeof opposite, "not (%s)", truths[_i].text);
    ck_assert_msg(holds(truths[_i].type, truths[_i].x, truths[_i].text), "%s", truths[_i].text);
    ck_assert_msg(!holds(truths[_i].type, truths[_i].x, opposite), "%s", opposite);
}
END_TEST

static const struct {
    uniqd_type type;
    const char *text, *cause, *place;
} mistakes[] = {
    {UNIQD_I32, "x / 10 == 1", "a // b to round down, div(a, b)", "(column 3, at \"/ 10 == 1\")"},
    {UNIQD_I32, "1 + !x == 2", "!(x == y) or (!x) == y", "column 5,"},
    {UNIQD_I32, "!(x) & 2", "!(x & y) or (!x) & y", "column 1,"},
    {UNIQD_I32, "x > 1 & x < 5", "(x > 1) & (x < 5)", "column 7,"},
    {UNIQD_I32, "x == 1 | x == 2", "(x > 1) | (x < 5)", "column 8,"},
    {UNIQD_I32, "(x > 1) & x < 5", "bracket each test", "column 9,"},
    {UNIQD_I32, "x > 0 & 1 | isnan(x)", "bracket each test", "column 11,"},
    {UNIQD_I32, "x > 0 ^ x in (1, 2)", "bracket each test", "column 7,"},
    {UNIQD_I32, "not isnan(x) & (x > 0)", "bracket each test", "column 14,"},
    {UNIQD_I32, "x < 0 == x < 9", "(a < 0) == (b < 0)", "column 7,"},
    {UNIQD_I32, "x != 1 != 2", "this chain", "column 8,"},
    {UNIQD_I32, "x == 1 == true", "this chain", "column 8,"},
    {UNIQD_I32, "(x > 1) + (x > 2) == 2", "a | b, or i32(a) + b", "column 9,"},
    {UNIQD_BOOL, "x + x", "two truths", "column 3,"},
    {UNIQD_I32, "10 // (x or 1) > 2", "write && or ||", "column 10,"},
    {UNIQD_I32, "x == (2 or 3)", "x in (1, 2)", "column 9,"},
    {UNIQD_I32, "~(x > 1 and x)", "write && or ||", "column 9,"},
    {UNIQD_I32, "x > x[0]", "only a record", "column 7,"},
    {UNIQD_U64, "max(x, -1) > 5", "u64() or i64()", "column 1,"},
    {UNIQD_U64, "x < (1 << 64) - 1", "more than 64 bits", "column 8,"},
    {UNIQD_I64, "x < 10000000000 * 10000000000", "more than 64 bits", "column 17,"},
    {UNIQD_I64, "x >= 2024-12-31", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 2024-02-01T06:30:00.5+01:00", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 2024-2-1", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 2024-12", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 31-12-2024", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 12-31-24", "looks like a date", "column 6,"},
    {UNIQD_I64, "x >= 12/31/2024", "/ between integers", "column 8,"},
    {UNIQD_I32, "x >", "expected a value", "(column 4, at the end)"},
    {UNIQD_I32, "  ", "expected a value", "column 3,"},
    {UNIQD_I32, "x && or", "expected a value", "column 6,"},
    {UNIQD_I32, "(x > 1", "expected an operator or )", "column 7,"},
    {UNIQD_I32, "x > 1)", "closes nothing", "column 6,"},
    {UNIQD_I32, "x 1", "expected an operator", "column 3,"},
    {UNIQD_I32, "x = 1", "write ==", "column 3,"},
    {UNIQD_I32, "x ** 2", "no **", "column 3,"},
    {UNIQD_I32, "x == not x", "needs brackets", "column 6,"},
    {UNIQD_I32, "x in [1]", "round brackets", "column 6,"},
    {UNIQD_I32, "x in (1) + 1", "not a value", "column 10,"},
    {UNIQD_I32, "x == 010", "octal", "column 6,"},
    {UNIQD_I32, "x == 1.5f", "suffix", "column 6,"},
    {UNIQD_I32, "x == 0x", "not a number", "column 6,"},
    {UNIQD_I32, "x < 18446744073709551616", "64 bits", "column 5,"},
    {UNIQD_I32, "x > -9223372036854775809", "lowest", "column 5,"},
    {UNIQD_I32, "x < 1e999", "too large", "column 5,"},
    {UNIQD_I32, "x == 'a'", "text with a number", "column 3,"},
    {UNIQD_I32, "x == $2", "the job has 2", "column 6,"},
    {UNIQD_I32, "a == b", "called x", "column 1,"},
    {UNIQD_I32, "sqrt(x)", "unknown function", "column 1,"},
    {UNIQD_I32, "abs(x, 1)", "abs takes one argument", "column 1,"},
    {UNIQD_I32, "1 < min(x)", "two or more", "column 5,"},
    {UNIQD_I32, "x.id", "only a record", "column 3,"},
    {UNIQD_I32, "u64(1) + -x", "u64() or i64()", "column 8,"},
    {UNIQD_I32, "x\n#include \"\033[2J\377/etc/and/so/on\"", "no meaning",
     "(column 3, at \"#include \"?[2J?/etc/and/...\")"},
    {UNIQD_I32, "x > \u201c東京東京東京東京\u201d", "no meaning",
     "at \"\u201c東京東京東京東...\")"},
    {UNIQD_I32, "x é\302\233", "no meaning", "(column 3, at \"é?\?\")"},
    {UNIQD_F32, "x > 1 & x < 2", "takes integers", "column 7,"},
    {UNIQD_F32, "~x", "takes an integer", "column 1,"},
    {UNIQD_C64, "x < 1", "have no order", "column 3,"},
    {UNIQD_C64, "x + 1 == 2", "use its parts", "column 3,"},
    {UNIQD_C128, "f64(x) > 0", "use its parts", "column 1,"},
    {UNIQD_C128, "x.re > 0", "real and imag", "column 3,"},
    {UNIQD_RECORD, "x.ID", "there are id, rgb, \"?, adj close, in", "column 3,"},
    {UNIQD_RECORD, "x[8]", "the last is 7", "column 3,"},
    {UNIQD_RECORD, "x.rgb[3]", "the last is 2", "column 7,"},
    {UNIQD_RECORD, "x.id[0]", "takes an index", "column 6,"},
    {UNIQD_RECORD, "x[-1]", "expected an index", "column 3,"},
    {UNIQD_RECORD, "x['id]", "never closed", "column 3,"},
    {UNIQD_RECORD, "x['\xc3\xa9'] )", "closes nothing", "column 8,"},
    {UNIQD_RECORD, "x > 1", "needs one number, but is given 8", "column 3,"},
    {TWO_RECORDS, "x.id", "called a and b", "column 1,"},
    {TWO_RECORDS, "a < b", "only with == and !=", "column 3,"},
    {TWO_RECORDS, "a.rgb == b.in", "3 values with 2", "column 7,"},
};

static void expect_refusal(uniqd_type type, const char *text, uniqd_status status,
                           const char *cause, const char *place) {
    const uniqd_job job = job_for(type, text, NULL);
    struct predicate predicate;
    uniqd_error err = {""};
    const uniqd_status got = try_lowering(&job, &predicate, &err);
    ck_assert_msg(got == status && strstr(err.message, cause) && strstr(err.message, place),
                  "%.80s: status %d, %s", text, got, err.message);
}

START_TEST(a_mistake_is_named_and_pointed_at) {
    expect_refusal(mistakes[_i].type, mistakes[_i].text, UNIQD_E_INVALID, mistakes[_i].cause,
                   mistakes[_i].place);
}
END_TEST

static const char *repeated(const char *before, const char *middle, const char *after,
                            size_t times) {
    static char text[UNIQD_MAX_TEXT + 1];
    ck_assert_uint_le(times * (strlen(before) + strlen(after)) + strlen(middle), UNIQD_MAX_TEXT);
    char *end = text;
    for (size_t i = 0; i < times; i++) end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (size_t i = 0; i < times; i++) end = stpcpy(end, after);
    return text;
}

static const char *const nestings[][2] = {{"(", ")"},      {"abs(", ")"},
                                          {"-", ""},       {"not ", ""},
                                          {"x in (", ")"}, {"x+x|x+x^x+x&x+x<<x*x+x*(", ")"}};

START_TEST(nesting_stops_at_64_levels) {
    const char *const *nesting = nestings[_i];
    ck_assert(holds(UNIQD_I32, 1, repeated(nesting[0], "x", nesting[1], 64)));
    expect_refusal(UNIQD_I32, repeated(nesting[0], "x", nesting[1], 65), UNIQD_E_LIMIT, "64 levels",
                   "column");
}
END_TEST

static const char *const links[] = {"x*x==2||", "x+", "x<=", "1*"};

START_TEST(a_flat_chain_may_fill_the_text) {
    const size_t times = (UNIQD_MAX_TEXT - 1) / strlen(links[_i]);
    ck_assert(holds(UNIQD_I32, 1, repeated(links[_i], "x", "", times)));
}
END_TEST

START_TEST(a_list_may_fill_the_text) {
    char text[UNIQD_MAX_TEXT + 1];
    snprintf(text, sizeof text, "x+1 in (%s)", repeated("1,", "7", "", 2043));
    ck_assert(holds(UNIQD_I32, 6, text));
    ck_assert(!holds(UNIQD_I32, 7, text));
}
END_TEST

START_TEST(the_largest_records_compare_until_the_code_is_too_long) {
    static uint8_t bytes[2][UNIQD_MAX_RECORD_BYTES] = {{[1023] = 1}, {[1023] = 2}};
    const uniqd_field flags = {.type = UNIQD_BOOL, .count = UNIQD_MAX_RECORD_BYTES};
    const uniqd_record layout = {UNIQD_MAX_RECORD_BYTES, 1, &flags};
    uniqd_job job = {.operation = UNIQD_OP_EQUAL,
                     .input = {UNIQD_RECORD, 1, bytes[0], .record = &layout},
                     .other = {UNIQD_RECORD, 1, bytes[1], .record = &layout},
                     .predicate.text = "a == b"};
    struct predicate predicate = lowered(&job);
    for (uint64_t differs = 0, mask; differs < 2; differs++, bytes[1][1023] = 0) {
        compute_flags(&job, &predicate, widest_vectors(), &mask);
        ck_assert_uint_eq(mask, differs);
    }
    program_free(predicate.program);

    job.predicate.text = repeated("a==", "b", "", 1000);
    uniqd_error err;
    ck_assert_int_eq(try_lowering(&job, &predicate, &err), UNIQD_E_LIMIT);
    ck_assert_ptr_nonnull(strstr(err.message, "60000 operations"));
}
END_TEST

START_TEST(too_many_constants_are_refused) {
    expect_refusal(UNIQD_I32, repeated("", "x", "%7", 2000), UNIQD_E_LIMIT, "too complex",
                   "constants");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("language");
    TCase *tcase = test_case(suite, "language");
    test_add_rows(tcase, an_expression_means_what_the_manual_says, truths);
    test_add_rows(tcase, a_mistake_is_named_and_pointed_at, mistakes);
    test_add_rows(tcase, nesting_stops_at_64_levels, nestings);
    test_add_rows(tcase, a_flat_chain_may_fill_the_text, links);
    tcase_add_test(tcase, a_list_may_fill_the_text);
    tcase_add_test(tcase, too_many_constants_are_refused);
    tcase_add_test(tcase, the_largest_records_compare_until_the_code_is_too_long);
    return suite;
}
