/* Format 2: its sample, when it is written, and what format 1's notes come to mean. */
#include <stdlib.h>

#include "proto/wire/member.h"
#include "tests/store/cases.h"
#include "tests/store/fixture.h"

static const uniqd_field fields[] = {
    {"city", .type = UNIQD_TEXT},          {.type = UNIQD_OFFSETS},
    {.type = UNIQD_MISSING, .offset = 18}, {"at", UNIQD_TIME, .offset = 8},
    {"n", UNIQD_I16, .offset = 16},        {.type = UNIQD_MISSING, .offset = 19}};
static const uniqd_record table = {24, COUNT_OF(fields), fields}, text = {4, 2, fields};

/* The data as the documentation lays it out. */
#define CHILD _Alignas(256)
static const struct {
    CHILD char bytes[4];
    CHILD int32_t offsets[4];
    CHILD bool lacks_city[3];
    CHILD int64_t at[3];
    CHILD int16_t n[3];
    CHILD bool lacks_n[3];
} table_data = {"Oslo", {0, 4, 4, 4}, {0, 1, 0}, {5, UNIQD_NAT, -5}, {0, 2, 3}, {1, 0, 0}};
static const struct {
    CHILD char bytes[4];
    CHILD int32_t offsets[3];
} bad_data = {"Oslo", {0, 1000000, 4}};

static const uniqd_array children[COUNT_OF(fields)] = {{UNIQD_U8, .length = 4}};
static const uniqd_time_unit units[3] = {[1] = {UNIQD_MICROSECONDS, 1, true}};
static const struct {
    uniqd_member member;
    const void *data;
    size_t bytes;
} sample[] = {
    {{"table", {UNIQD_RECORD, 3, .record = &table, .children = children}, .units = units},
     &table_data,
     5 * 256 + 3},
    {{"plain", {UNIQD_I64, .length = 1}, .note = "M8[D]"}, (const int64_t[]){9}, 8},
    {{"bad", .array = {UNIQD_RECORD, 2, .record = &text, .children = children}},
     &bad_data,
     256 + 12},
};

START_TEST(the_sample_of_format_2_would_be_written_alike) {
    const struct store_fixture fixture = fixture_open();
    struct store_put *put = begin(&fixture, "a");
    for (size_t i = 0; i < COUNT_OF(sample); i++) {
        MUST(add_member(put, sample[i].member));
        MUST(store_put_append(put, sample[i].data, sample[i].bytes, &err));
    }
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));
    expect_written_alike(fixture_path(&fixture, "a").text, SAMPLES "/format-2.uqa");
    store_close(fixture.store);
}
END_TEST

static struct store_header *read_header(const struct store_fixture *fixture, size_t *size) {
    return (struct store_header *)test_read_file(fixture_path(fixture, "a").text, size);
}

#define RECORD(bytes, ...)                                                                         \
    {                                                                                              \
        UNIQD_RECORD, 1, .record = &(const uniqd_record) {                                         \
            bytes, 1, &(const uniqd_field) { __VA_ARGS__ }                                         \
        }                                                                                          \
    }

static const struct {
    uniqd_array array;
    const char *note;
    uniqd_type meaning; /* of its first field in format 1; none if the note says nothing */
} notes[] = {
    {{UNIQD_I64, .length = 1}, "M8", UNIQD_TIME},
    {{UNIQD_I64, .length = 1}, "m8[2147483647as]", UNIQD_DURATION},
    {{UNIQD_I64, .length = 1}, "m8[2147483648as]", UNIQD_NO_TYPE},
    {{UNIQD_I64, .length = 1}, "M8[0D]", UNIQD_NO_TYPE},
    {{UNIQD_I64, .length = 1}, "M8[D] or so", UNIQD_NO_TYPE},
    {{UNIQD_I64, .length = 1}, ",M8[D]", UNIQD_NO_TYPE},
    {{UNIQD_U64, .length = 1}, "M8[D]", UNIQD_NO_TYPE},
    {{UNIQD_U8, .length = 1}, "text", UNIQD_NO_TYPE},
    {RECORD(16, .type = UNIQD_I64, .count = 2), "M8[Y]", UNIQD_TIME},
    {RECORD(8, .type = UNIQD_U8, .count = 8), "S3", UNIQD_NO_TYPE},
    {RECORD(8, .type = UNIQD_U8, .count = 8), "U2", UNIQD_NO_TYPE},
    {RECORD(1024, .type = UNIQD_U32, .count = 256), "U256", UNIQD_TEXT},
    {RECORD(128, .type = UNIQD_U8, .count = 128), "S1", UNIQD_TEXT},
    {RECORD(129, .type = UNIQD_U8, .count = 129), "S1", UNIQD_U8}, /* too many columns */
};

static uniqd_type first_type(const struct store_fixture *fixture) {
    struct store_file *file = open_file(fixture, "a");
    const uniqd_array *array = &member_of(file, "")->described.array;
    const uniqd_type type = array->record ? array->record->fields->type : array->type;
    store_file_close(file);
    return type;
}

START_TEST(a_note_has_a_meaning_only_in_format_1) {
    const struct store_fixture fixture = fixture_open();
    const uniqd_array *array = &notes[_i].array;
    const uniqd_type own = array->record ? array->record->fields->type : array->type;
    char data[UNIQD_MAX_RECORD_BYTES];
    struct store_put *put = begin(&fixture, "a");
    MUST(add_member(put, (uniqd_member){.array = *array, .note = notes[_i].note}));
    MUST(store_put_append(put, memset(data, UINT8_MAX, sizeof data), array_bytes(array), &err));
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));
    ck_assert_int_eq(first_type(&fixture), own);

    size_t size;
    struct store_header *header = read_header(&fixture, &size);
    ck_assert_uint_eq(header->format, notes[_i].meaning ? COLUMNS_FORMAT : FIRST_FORMAT);
    header->format = FIRST_FORMAT;
    header_seal(header);
    test_write_file(fixture_path(&fixture, "a").text, header, size);
    ck_assert_int_eq(first_type(&fixture), notes[_i].meaning ? notes[_i].meaning : own);
    free(header);
    store_close(fixture.store);
}
END_TEST

START_TEST(padded_text_is_verified_and_counted_when_it_is_opened) {
    const struct store_fixture fixture = fixture_open();
    size_t size;
    char *bytes = test_read_file(SAMPLES "/format-1-rows.uqa", &size);
    test_write_file(fixture_path(&fixture, "a").text, bytes, size);
    struct store_file *file;
    uint64_t memory = UINT64_MAX;
    MUST(store_file_open(fixture.store, KEY("a"), &memory, &file, &err));
    store_file_close(file);
    memory--;
    EXPECT(store_file_open(fixture.store, KEY("a"), &memory, &file, &err), UNIQD_E_AGAIN, NULL);
    bytes[FORMAT_PAGE] ^= 1;
    test_write_file(fixture_path(&fixture, "a").text, bytes, size);
    EXPECT(store_file_open(fixture.store, KEY("a"), &memory, &file, &err), UNIQD_E_DAMAGED,
           "data fails");
    free(bytes);
    store_close(fixture.store);
}
END_TEST

START_TEST(a_zip_must_describe_its_text_and_times) {
    const struct store_fixture fixture = fixture_open();
    struct store_put *put = begin(&fixture, "a");
    struct member_message message;
    MUST(member_encode(&sample->member, &message, &err));
    static const char *const words[] = {"0 lengths of text", "0 units", "2^48", "only a zip",
                                        "base 14"};
    const char *const expected = words[_i];
    if (_i == 0) message.member.n_text_bytes = 0;
    if (_i == 1) message.member.n_units = 0;
    if (_i == 2) message.text_bytes[0] = UINT64_MAX;
    if (_i == 3) message.member.is_zip = false;
    if (_i == 4) message.units->time_base = UNIQD__TIME_BASE__ATTOSECONDS + 1;
    EXPECT(store_put_member(put, &message.member, &err), _i == 2 ? UNIQD_E_LIMIT : UNIQD_E_INVALID,
           expected);
    store_put_abort(put);
    store_close(fixture.store);
}
END_TEST

void add_column_tests(TCase *tcase) {
    tcase_add_test(tcase, the_sample_of_format_2_would_be_written_alike);
    test_add_rows(tcase, a_note_has_a_meaning_only_in_format_1, notes);
    tcase_add_test(tcase, padded_text_is_verified_and_counted_when_it_is_opened);
    tcase_add_loop_test(tcase, a_zip_must_describe_its_text_and_times, 0, 5);
}
