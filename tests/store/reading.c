/* Sound files: their members, their lifetime, and the stored sample of the format. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/wire/frame.h"
#include "tests/store/cases.h"
#include "tests/store/fixture.h"

static const int32_t grid[] = {1, 1, 2, 3, 5, -8};
static const uniqd_field fields[] = {{"tag", UNIQD_U8, 0, 2}, {"at", UNIQD_I16, 2, 0}};
static const uniqd_record event = {4, COUNT_OF(fields), fields};
static const uniqd_member sample[] = {
    {"layer/grid",
     {UNIQD_I32, 6, .data = (void *)grid},
     (const uint64_t[]){2, 3},
     .rank = 2,
     .note = ""},
    {"empty", {UNIQD_F16, 0, .data = ""}, (const uint64_t[]){4, 0}, .rank = 2, .note = ""},
    {"",
     {UNIQD_RECORD, 1, "ab\1\2", .record = &event},
     (const uint64_t[]){0},
     0,
     .note = "at: seconds"},
};

static void expect_member(struct store_file *file, const uniqd_member *want) {
    const struct store_member *member = member_of(file, want->name);
    const uniqd_member *got = &member->described;
    ck_assert_int_eq(got->array.type, want->array.type);
    ck_assert_uint_eq(got->array.length, want->array.length);
    ck_assert_uint_eq(got->rank, want->rank);
    ck_assert_mem_eq(got->shape, want->shape, want->rank * sizeof(uint64_t));
    ck_assert_str_eq(got->note, want->note);
    ck_assert_uint_eq((uintptr_t)got->array.data % FORMAT_PAGE, 0);
    MUST(store_file_verify(file, got->array.data, member->bytes, &err));
    ck_assert_mem_eq(got->array.data, want->array.data, array_bytes(&want->array));
}

START_TEST(the_stored_sample_is_read_and_would_be_written_alike) {
    struct store_fixture fixture = fixture_open();
    struct store_put *put;
    MUST(store_put_begin(fixture.store, KEY("fresh"), true, &put, &err));
    for (const uniqd_member *member = sample; member < sample + COUNT_OF(sample); member++) {
        MUST(add_member(put, *member));
        MUST(store_put_append(put, member->array.data, array_bytes(&member->array), &err));
    }
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));
    expect_written_alike(fixture_path(&fixture, "fresh").text, SAMPLES "/format-1.uqa");

    size_t size;
    char *stored = test_read_file(SAMPLES "/format-1.uqa", &size);
    test_write_file(fixture_path(&fixture, "sample").text, stored, size);
    const struct folder_scan scan = fixture_reopen(&fixture);
    ck_assert(scan_entry(&scan, "sample")->is_public);
    ck_assert_uint_eq(scan_entry(&scan, "sample")->member_count, COUNT_OF(sample));
    struct store_file *file = open_file(&fixture, "sample");
    for (size_t i = 0; i < COUNT_OF(sample); i++) expect_member(file, &sample[i]);
    const uniqd_record *record = member_of(file, "")->described.array.record;
    ck_assert_uint_eq(record->field_count, 2);
    ck_assert_uint_eq(record->fields[0].count, 2);
    ck_assert_str_eq(record->fields[1].name, "at");
    store_file_close(file);
    free(stored);
    store_close(fixture.store);
}
END_TEST

START_TEST(fp8_and_complex_members_keep_format_1) {
    static const uint64_t shape[] = {3};
    static char bytes[3 * 16] = "any bits at all are numbers of these four types";
    const uniqd_member members[] = {
        {"a", {UNIQD_F8E4M3, 3, .data = bytes}, shape, .rank = 1, .note = ""},
        {"b", {UNIQD_F8E5M2, 3, .data = bytes}, shape, .rank = 1, .note = ""},
        {"c", {UNIQD_C64, 3, .data = bytes}, shape, .rank = 1, .note = ""},
        {"d", {UNIQD_C128, 3, .data = bytes}, shape, .rank = 1, .note = ""}};
    struct store_fixture fixture = fixture_open();
    struct store_put *put = begin(&fixture, "a");
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        MUST(add_member(put, members[i]));
        MUST(store_put_append(put, bytes, array_bytes(&members[i].array), &err));
    }
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));
    fixture_reopen(&fixture);
    struct store_file *file = open_file(&fixture, "a");
    for (size_t i = 0; i < COUNT_OF(members); i++) expect_member(file, &members[i]);
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

START_TEST(an_open_file_outlives_replacement_removal_and_the_store) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 1));
    struct store_file *first = open_file(&fixture, "a");
    MUST(put_bytes(&fixture, "a", 10, 2));
    struct store_file *second = open_file(&fixture, "a");
    MUST(store_remove(fixture.store, KEY("a"), &err));
    EXPECT(read_whole(&fixture, "a"), UNIQD_E_NOT_FOUND, "'a'");
    store_close(fixture.store);
    expect_file_bytes(first, SEVERAL_BLOCKS, 1);
    expect_file_bytes(second, 10, 2);
    store_file_close(first);
    store_file_close(second);
}
END_TEST

START_TEST(verifying_goes_block_by_block) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 1));
    struct store_file *file = open_file(&fixture, "a");
    const char *data = member_of(file, "")->described.array.data;
    MUST(store_file_verify(file, data + FORMAT_BLOCK, 1, &err));
    ck_assert(store_file_is_verified(file, data + FORMAT_BLOCK, FORMAT_BLOCK));
    ck_assert(!store_file_is_verified(file, data + FORMAT_BLOCK - 1, 2));
    ck_assert(!store_file_is_verified(file, data + FORMAT_BLOCK, FORMAT_BLOCK + 1));
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

static const struct {
    uniqd_member member;
    const char *words; /* NULL if the reference still holds */
} successors[] = {
    {{"", .array = {UNIQD_U8, .length = 4}}, NULL},
    {{"", .array = {UNIQD_I8, .length = 4}}, "now i8 [4]"},
    {{"", .array = {UNIQD_U8, .length = 5}}, "now u8 [5]"},
    {{"", .array = {UNIQD_U8, .length = 4}, (const uint64_t[]){2, 2}, .rank = 2}, "now u8 [2, 2]"},
    {{"", .array = {UNIQD_U8, .length = 4}, .note = "ms"}, "note"},
    {{"other", .array = {UNIQD_U8, .length = 4}}, "no member ''"},
};

START_TEST(a_reference_holds_while_the_form_does) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", 4, 1));
    struct store_file *old = open_file(&fixture, "a");
    uniqd_reference reference = reference_to(old, "");
    struct store_put *put = begin(&fixture, "a");
    MUST(add_member(put, successors[_i].member));
    MUST(store_put_append(put, "abcde", successors[_i].member.array.length, &err));
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));

    struct store_file *file = open_file(&fixture, "a");
    const struct store_member *member;
    const char *words = successors[_i].words;
    EXPECT(store_file_find(file, &reference, &member, &err), words ? UNIQD_E_CHANGED : UNIQD_OK,
           words);
    reference.version = store_file_entry(old)->version;
    MUST(store_file_find(old, &reference, &member, &err));
    EXPECT(store_file_find(file, &reference, &member, &err), UNIQD_E_CHANGED, "'a'");
    store_file_close(old);
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

START_TEST(pages_of_members_fit_a_message) {
    enum { MEMBERS = 3000 };
    const struct store_fixture fixture = fixture_open();
    struct store_put *put = begin(&fixture, "a");
    char name[32];
    for (int i = 0; i < MEMBERS; i++) {
        snprintf(name, sizeof name, "model.layers.%d.weight", i);
        MUST(add_member(put, BYTES_MEMBER(name, 0)));
    }
    MUST(store_put_commit(put, &(struct store_entry){0}, &err));
    struct store_file *file = open_file(&fixture, "a");
    Uniqd__Contents page = UNIQD__CONTENTS__INIT;
    uint32_t seen = 0;
    for (; seen < MEMBERS; seen += (uint32_t)page.n_members) {
        store_file_page(file, seen, &page);
        ck_assert_uint_gt(page.n_members, 0);
        ck_assert_uint_lt(uniqd__contents__get_packed_size(&page), FRAME_MAX_MESSAGE - 600);
        snprintf(name, sizeof name, "model.layers.%u.weight", seen);
        ck_assert_mem_eq(page.members[0]->name.data, name, strlen(name));
    }
    ck_assert_uint_eq(seen, MEMBERS);
    store_file_page(file, UINT32_MAX, &page);
    ck_assert_uint_eq(page.n_members, 0);
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

void add_reading_tests(TCase *tcase) {
    tcase_add_test(tcase, the_stored_sample_is_read_and_would_be_written_alike);
    tcase_add_test(tcase, fp8_and_complex_members_keep_format_1);
    tcase_add_test(tcase, an_open_file_outlives_replacement_removal_and_the_store);
    tcase_add_test(tcase, verifying_goes_block_by_block);
    test_add_rows(tcase, a_reference_holds_while_the_form_does, successors);
    tcase_add_test(tcase, pages_of_members_fit_a_message);
}
