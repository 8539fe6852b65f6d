/* Files that are damaged before they are opened, and while they are mapped. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/store/cases.h"
#include "tests/store/fixture.h"

/* A negative offset counts from the end. */
static void flip(const char *path, off_t offset, uint8_t bits) {
    const int fd = open(path, O_RDWR);
    if (offset < 0) offset += lseek(fd, 0, SEEK_END);
    uint8_t byte;
    ck_assert_int_eq(pread(fd, &byte, 1, offset), 1);
    byte ^= bits;
    ck_assert_int_eq(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

enum damage_kind { FLIP, RESIZE, PIPE, LINK };
enum { TRAILER = 2 * FORMAT_BLOCK + 3 * FORMAT_PAGE };

static const struct {
    enum damage_kind kind;
    int at;
    bool shows_in_scan;
    const char *words;
} damages[] = {
    {FLIP, 0, true, "does not begin with UNIQDARR"},
    {FLIP, offsetof(struct store_header, format) + 1, true, "format 769, but uniqd"},
    {FLIP, offsetof(struct store_header, flags), true, "header fails"},
    {FLIP, offsetof(struct store_header, data_bytes) + 5, true, "header fails"},
    {FLIP, offsetof(struct store_header, checksum), true, "header fails"},
    {FLIP, FORMAT_PAGE, false, "data fails"},
    {FLIP, FORMAT_PAGE + FORMAT_BLOCK, false, "data fails"},
    {FLIP, FORMAT_PAGE + SEVERAL_BLOCKS - 1, false, "data fails"},
    {FLIP, TRAILER - 1, false, "data fails"},
    {FLIP, TRAILER, false, "trailer fails"},
    {FLIP, -1, false, "trailer fails"},
    {RESIZE, 0, true, "cut short"},
    {RESIZE, sizeof(struct store_header) - 1, true, "cut short"},
    {RESIZE, FORMAT_BLOCK, true, "has 1048576 bytes instead of"},
    {RESIZE, TRAILER + FORMAT_PAGE, true, "bytes instead of"},
    {PIPE, 0, true, "not a regular file"},
    {LINK, 0, true, "cannot be opened"},
};

static void inflict_damage(const struct store_fixture *fixture, enum damage_kind kind, off_t at) {
    const struct path path = fixture_path(fixture, "hurt");
    if (kind == PIPE || kind == LINK) unlink(path.text);
    switch (kind) {
    case FLIP: flip(path.text, at, 3); break;
    case RESIZE: ck_assert_int_eq(truncate(path.text, at), 0); break;
    case PIPE: ck_assert_int_eq(mkfifo(path.text, 0600), 0); break;
    case LINK: ck_assert_int_eq(symlink(fixture_path(fixture, "sound").text, path.text), 0); break;
    }
}

START_TEST(damage_is_named_harms_no_other_and_can_be_cleared) {
    struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "sound", 10, 1));
    MUST(put_bytes(&fixture, "hurt", SEVERAL_BLOCKS, 2));
    inflict_damage(&fixture, damages[_i].kind, damages[_i].at);
    const struct folder_scan scan = fixture_reopen(&fixture);
    const struct store_entry *hurt = scan_entry(&scan, "hurt");
    ck_assert_int_eq(strstr(hurt->damage.message, damages[_i].words) != NULL,
                     damages[_i].shows_in_scan);
    ck_assert(!hurt->is_public);
    EXPECT(read_whole(&fixture, "hurt"), UNIQD_E_DAMAGED, damages[_i].words);
    ck_assert_ptr_nonnull(strstr(err.message, "'hurt'"));

    if (_i % 2) MUST(store_remove(fixture.store, KEY("hurt"), &err));
    MUST(put_bytes(&fixture, "hurt", 20, 3));
    expect_bytes(&fixture, "hurt", 20, 3);
    expect_bytes(&fixture, "sound", 10, 1);
    store_close(fixture.store);
}
END_TEST

/* As a faulty writer would leave it: every checksum is right. */
START_TEST(no_wrong_bit_in_a_header_or_table_leads_outside_the_file) {
    const struct store_fixture fixture = fixture_open();
    size_t size;
    char *sound = test_read_file(_i ? SAMPLES "/format-2.uqa" : SAMPLES "/format-1.uqa", &size),
         *bytes = test_alloc(size);
    const struct store_header *first = (const struct store_header *)sound;
    const size_t trailer = trailer_offset(first);
    unsigned refused = 0;
    for (size_t bit = 0; bit < 8 * size; bit++) {
        if (bit == 8 * offsetof(struct store_header, stored_at)) bit = 8 * trailer;
        struct store_header *header = memcpy(bytes, sound, size);
        bytes[bit / 8] = (char)(bytes[bit / 8] ^ 1 << bit % 8);
        header->trailer_checksum = checksum(bytes + trailer, size - trailer);
        header_seal(header);
        unlink(fixture_path(&fixture, "a").text);
        test_write_file(fixture_path(&fixture, "a").text, bytes, size);
        struct store_file *file = NULL;
        const uniqd_status status =
            store_file_open(fixture.store, KEY("a"), &(uint64_t){UINT64_MAX}, &file, &err);
        refused += status != UNIQD_OK;
        if (status != UNIQD_OK) EXPECT(status, UNIQD_E_DAMAGED, "'a'");
        const char *const names[] = {"", "layer/grid", "empty", "table", "plain", "bad"};
        for (size_t i = 0; file && i < COUNT_OF(names); i++) {
            const uniqd_reference reference = reference_to(file, names[i]);
            const struct store_member *member;
            if (store_file_find(file, &reference, &member, &err) == UNIQD_OK)
                ck_assert_uint_le(member->bytes, first->data_bytes);
        }
        store_file_close(file);
    }
    ck_assert_uint_gt(refused, 8 * 3 * sizeof(uint64_t));
    free(sound);
    free(bytes);
    store_close(fixture.store);
}
END_TEST

static void *read_all(void *data) {
    for (size_t i = SEVERAL_BLOCKS; i--;) (void)((const volatile char *)data)[i];
    return NULL;
}

static const off_t cuts[] = {0, FORMAT_BLOCK, FORMAT_PAGE + SEVERAL_BLOCKS - 1};

START_TEST(a_file_cut_short_under_its_readers_fails_only_them) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "sound", 10, 1));
    MUST(put_bytes(&fixture, "hurt", SEVERAL_BLOCKS, 2));
    struct store_file *sound = open_file(&fixture, "sound"), *hurt = open_file(&fixture, "hurt");
    struct store_file *unverified = open_file(&fixture, "hurt");
    expect_file_bytes(hurt, SEVERAL_BLOCKS, 2);
    inflict_damage(&fixture, RESIZE, cuts[_i]);
    pthread_t readers[3];
    void *data = member_of(hurt, "")->described.array.data;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        ck_assert_int_eq(pthread_create(&readers[i], NULL, read_all, data), 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++) pthread_join(readers[i], NULL);
    EXPECT(store_file_check(hurt, &err), UNIQD_E_DAMAGED, "cut short while in use");
    data = member_of(unverified, "")->described.array.data;
    EXPECT(store_file_verify(unverified, data, SEVERAL_BLOCKS, &err), UNIQD_E_DAMAGED, "cut short");
    expect_file_bytes(sound, 10, 1);
    store_file_close(sound);
    store_file_close(hurt);
    store_file_close(unverified);
    store_close(fixture.store);
}
END_TEST

static void backdate(const char *path) {
    const struct timespec long_ago[] = {{.tv_sec = 1}, {.tv_sec = 1}};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, long_ago, 0), 0);
}

START_TEST(a_write_after_verifying_is_noticed) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "hurt", 10, 2));
    backdate(fixture_path(&fixture, "hurt").text); /* file times move in steps of milliseconds */
    struct store_file *file = open_file(&fixture, "hurt");
    expect_file_bytes(file, 10, 2);
    inflict_damage(&fixture, FLIP, FORMAT_PAGE);
    EXPECT(store_file_check(file, &err), UNIQD_E_DAMAGED, "written to while in use");
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

/* An I/O error is a SIGBUS in a file whose size and time are as they were. */
START_TEST(a_failed_read_is_remembered) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "hurt", SEVERAL_BLOCKS, 2));
    const struct path path = fixture_path(&fixture, "hurt");
    backdate(path.text);
    struct store_file *file = open_file(&fixture, "hurt");
    inflict_damage(&fixture, RESIZE, 0);
    read_all(member_of(file, "")->described.array.data);
    inflict_damage(&fixture, RESIZE, (off_t)store_file_entry(file)->bytes);
    backdate(path.text);
    EXPECT(store_file_check(file, &err), UNIQD_E_DAMAGED, "failed to read");
    store_file_close(file);
    store_close(fixture.store);
}
END_TEST

START_TEST(a_bus_error_elsewhere_is_still_fatal) {
    signal(SIGBUS, SIG_DFL); /* in place of a sanitizer's handler */
    const struct store_fixture fixture = fixture_open();
    const pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        if (_i) raise(SIGBUS);
        else read_all(mmap(NULL, SEVERAL_BLOCKS, PROT_READ, MAP_SHARED, memfd_create("", 0), 0));
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
    store_close(fixture.store);
}
END_TEST

void add_damage_tests(TCase *tcase) {
    test_add_rows(tcase, damage_is_named_harms_no_other_and_can_be_cleared, damages);
    tcase_add_loop_test(tcase, no_wrong_bit_in_a_header_or_table_leads_outside_the_file, 0, 2);
    test_add_rows(tcase, a_file_cut_short_under_its_readers_fails_only_them, cuts);
    tcase_add_test(tcase, a_write_after_verifying_is_noticed);
    tcase_add_test(tcase, a_failed_read_is_remembered);
    tcase_add_loop_test(tcase, a_bus_error_elsewhere_is_still_fatal, 0, 2);
}
