/* Puts, removals, and the folder that they change. */
#include <stdio.h>
#include <unistd.h>

#include "tests/store/cases.h"
#include "tests/store/fixture.h"

static const uint64_t sizes[] = {0,
                                 1,
                                 FORMAT_PAGE - 1,
                                 FORMAT_PAGE,
                                 FORMAT_BLOCK - 1,
                                 FORMAT_BLOCK,
                                 FORMAT_BLOCK + 1,
                                 SEVERAL_BLOCKS};

START_TEST(an_array_of_any_size_outlasts_a_restart) {
    struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", sizes[_i], 7));
    const struct folder_scan scan = fixture_reopen(&fixture);
    ck_assert_int_eq(scan.count, 1);
    ck_assert_uint_eq(scan.entries[0].key.uid, OWNER);
    ck_assert_str_eq(scan.entries[0].damage.message, "");
    expect_bytes(&fixture, "a", sizes[_i], 7);
    store_close(fixture.store);
}
END_TEST

START_TEST(a_put_is_unseen_until_it_commits_and_has_the_size_it_predicted) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", 100, 1));
    struct store_put *first = begin(&fixture, "a"), *second = begin(&fixture, "a");
    MUST(add_member(first, BYTES_MEMBER(NULL, 3)));
    const uint64_t predicted = store_put_size(first);
    MUST(store_put_append(first, "\3\4\5", 3, &err));
    expect_bytes(&fixture, "a", 100, 1);
    store_put_abort(second);
    struct store_entry entry;
    MUST(store_put_commit(first, &entry, &err));
    expect_bytes(&fixture, "a", 3, 2);
    ck_assert_int_eq(fixture_files(&fixture), 1);

    struct stat facts;
    ck_assert_int_eq(stat(fixture_path(&fixture, "a").text, &facts), 0);
    ck_assert_uint_eq(facts.st_size, predicted);
    ck_assert_uint_eq(entry.bytes, predicted);
    store_close(fixture.store);
}
END_TEST

START_TEST(data_must_fit_its_member) {
    const struct store_fixture fixture = fixture_open();
    struct store_entry entry;
    struct store_put *put = begin(&fixture, "a");
    EXPECT(store_put_append(put, "x", 1, &err), UNIQD_E_INVALID, "before its first member");
    EXPECT(store_put_commit(put, &entry, &err), UNIQD_E_INVALID, "no member");

    put = begin(&fixture, "a");
    MUST(add_member(put, BYTES_MEMBER("m", 2)));
    EXPECT(store_put_append(put, "xyz", 3, &err), UNIQD_E_INVALID, "'m' has 1 bytes more");
    EXPECT(add_member(put, BYTES_MEMBER("n", 0)), UNIQD_E_INVALID, "'m' lacks 2 bytes");
    EXPECT(store_put_commit(put, &entry, &err), UNIQD_E_INVALID, "'m' lacks 2 bytes");
    ck_assert_uint_eq(entry.version, 0);

    put = begin(&fixture, "a");
    MUST(add_member(put, BYTES_MEMBER("m", 0)));
    EXPECT(add_member(put, BYTES_MEMBER("m", 0)), UNIQD_E_INVALID, "two members");
    const uint64_t wraps_to_zero[] = {UINT64_C(1) << 32, UINT64_C(1) << 32};
    EXPECT(add_member(put, (uniqd_member){"n", {.type = UNIQD_U8}, wraps_to_zero, .rank = 2}),
           UNIQD_E_LIMIT, "2^48");
    store_put_abort(put);
    ck_assert_int_eq(fixture_files(&fixture), 0);
    store_close(fixture.store);
}
END_TEST

static const struct {
    size_t note_bytes;
    const char *words;
} overflows[] = {{0, "at most 65536 members"}, {UNIQD_MAX_NOTE, "names, layouts and notes"}};

START_TEST(members_stop_at_their_limits) {
    const struct store_fixture fixture = fixture_open();
    struct store_put *put = begin(&fixture, "a");
    char name[16], note[UNIQD_MAX_NOTE + 1] = "";
    memset(note, 'n', overflows[_i].note_bytes);
    uniqd_status status = UNIQD_OK;
    for (int i = 0; i <= UNIQD_MAX_MEMBERS && status == UNIQD_OK; i++) {
        snprintf(name, sizeof name, "%d", i);
        status = add_member(put, (uniqd_member){name, {.type = UNIQD_U8}, .note = note});
    }
    EXPECT(status, UNIQD_E_LIMIT, overflows[_i].words);
    store_put_abort(put);
    store_close(fixture.store);
}
END_TEST

START_TEST(names_are_only_text_and_each_user_has_their_own) {
    char longest[UNIQD_MAX_NAME + 1] = "";
    memset(longest, '.', UNIQD_MAX_NAME);
    const char *const names[] = {".", "..", "-rf *", "größe 😀", UNFINISHED_PREFIX, longest};
    struct store_fixture fixture = fixture_open();
    for (size_t i = 0; i < COUNT_OF(names); i++) MUST(put_bytes(&fixture, names[i], 9, (uint8_t)i));
    const struct folder_scan scan = fixture_reopen(&fixture);
    ck_assert_int_eq(scan.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct store_key key = scan_entry(&scan, names[i])->key;
        expect_bytes(&fixture, key.name, 9, (uint8_t)i);
        key.uid = UINT32_MAX - 1;
        EXPECT(store_remove(fixture.store, &key, &err), UNIQD_E_NOT_FOUND, "no array");
        key.uid = OWNER;
        MUST(store_remove(fixture.store, &key, &err));
    }
    ck_assert_int_eq(fixture_files(&fixture), 0);
    store_close(fixture.store);
}
END_TEST

START_TEST(the_scan_leaves_foreign_files_alone) {
    const char *const foreign_files[] = {"notes.txt",    "1000-.uqa",     "1000-6.uqa",
                                         "01000-61.uqa", "1000-6A.uqa",   "1000-1b.uqa",
                                         "1000-2f.uqa",  "1000-6100.uqa", "1000-61.uqa~",
                                         "-1-61.uqa",    "1000"};
    struct store_fixture fixture = fixture_open();
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
        test_write_file(path_join(fixture.folder.text, foreign_files[i]).text, "x", 1);
    ck_assert_int_eq(fixture_reopen(&fixture).count, 0);
    ck_assert_int_eq(fixture_files(&fixture), COUNT_OF(foreign_files));
    store_close(fixture.store);
}
END_TEST

START_TEST(the_folder_is_private_and_locked) {
    umask(0);
    struct store_fixture fixture = fixture_open();
    struct store *second;
    EXPECT(store_open(fixture.state_dir.text, &second, &err), UNIQD_E_UNAVAILABLE, "another uniqd");
    MUST(put_bytes(&fixture, "a", 1, 0));
    ck_assert_int_eq(chmod(fixture.folder.text, 0755), 0);
    fixture_reopen(&fixture);
    struct stat facts;
    ck_assert_int_eq(stat(fixture.folder.text, &facts), 0);
    ck_assert_uint_eq(facts.st_mode & 0777, 0700);
    ck_assert_int_eq(stat(fixture_path(&fixture, "a").text, &facts), 0);
    ck_assert_uint_eq(facts.st_mode & 0777, 0600);
    store_close(fixture.store);
}
END_TEST

void add_writing_tests(TCase *tcase) {
    test_add_rows(tcase, an_array_of_any_size_outlasts_a_restart, sizes);
    tcase_add_test(tcase, a_put_is_unseen_until_it_commits_and_has_the_size_it_predicted);
    tcase_add_test(tcase, data_must_fit_its_member);
    test_add_rows(tcase, members_stop_at_their_limits, overflows);
    tcase_add_test(tcase, names_are_only_text_and_each_user_has_their_own);
    tcase_add_test(tcase, the_scan_leaves_foreign_files_alone);
    tcase_add_test(tcase, the_folder_is_private_and_locked);
}
