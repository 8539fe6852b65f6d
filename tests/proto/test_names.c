/* Which text may name an array, and how messages show it. */
#include "proto/util/error.h"
#include "proto/wire/array_name.h"
#include "tests/support/harness.h"

#define TEXT(literal)                                                                              \
    { sizeof(literal) - 1, (uint8_t *)(literal) }
#define FORTY "0123456789012345678901234567890123456789"

static const struct {
    ProtobufCBinaryData given;
    const char *user, *name;
} good[] = {
    {TEXT("weights"), "", "weights"},
    {TEXT("1000/.."), "1000", ".."},
    {TEXT("root/größe %s 😀"), "root", "größe %s 😀"},
    {TEXT("0/" FORTY FORTY FORTY), "0", FORTY FORTY FORTY},
};

START_TEST(a_good_name_is_split) {
    struct name name;
    ck_assert_int_eq(name_parse(good[_i].given, &name, NULL), UNIQD_OK);
    ck_assert_str_eq(name.user, good[_i].user);
    ck_assert_str_eq(name.text, good[_i].name);
}
END_TEST

static const struct {
    ProtobufCBinaryData given;
    const char *words;
} bad[] = {
    {{0, NULL}, "name is empty"},
    {TEXT("root/"), "name is empty"},
    {TEXT("/etc"), "USER/NAME is empty"},
    {TEXT("../../a"), "may not contain '/'"},
    {TEXT("a:b"), "may not contain ':'"},
    {TEXT(FORTY FORTY FORTY "x"), "121 bytes; the limit is 120"},
    {TEXT(FORTY FORTY "/a"), "80 bytes; the limit is 63"},
    {TEXT("a\0b"), "U+0000 at byte 1"},
    {TEXT("a\nb"), "U+000A"},
    {TEXT("\033[2J/a"), "U+001B"},
    {TEXT("\177"), "U+007F"},
    {TEXT("\302\233"), "U+009B"},
    {TEXT("a\342\200\250"), "U+2028"},
    {TEXT("\233"), "not UTF-8"},
    {TEXT("ab\303"), "not UTF-8 at byte 2"},
    {TEXT("\300\257"), "not UTF-8"},
    {TEXT("\355\240\200"), "not UTF-8"},
    {TEXT("\364\220\200\200"), "not UTF-8"},
};

START_TEST(a_bad_name_is_refused_and_not_repeated) {
    struct name name;
    uniqd_error err = {0};
    ck_assert_int_ne(name_parse(bad[_i].given, &name, &err), UNIQD_OK);
    ck_assert_msg(strstr(err.message, bad[_i].words), "'%s' lacks '%s'", err.message,
                  bad[_i].words);
    for (const char *at = err.message; *at; at++) ck_assert(*at >= ' ' && *at <= '~');
}
END_TEST

START_TEST(a_message_is_cut_between_characters) {
    ck_assert_str_eq(quote(FORTY "012345678é").text, "'" FORTY "012345678...'");
    uniqd_error err;
    error_format(&err, "%253s😀", "");
    ck_assert_uint_eq(strlen(err.message), 253);
    error_format(&err, "%251s😀 and more", "");
    ck_assert_uint_eq(strlen(err.message), 255);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("names");
    TCase *tcase = test_case(suite, "names");
    test_add_rows(tcase, a_good_name_is_split, good);
    test_add_rows(tcase, a_bad_name_is_refused_and_not_repeated, bad);
    tcase_add_test(tcase, a_message_is_cut_between_characters);
    return suite;
}
