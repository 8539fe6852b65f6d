#include "tests/store/fixture.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/error.h"
#include "proto/wire/member.h"

uniqd_error err;

void expect_status(uniqd_status got, uniqd_status want, const char *words, int line) {
    ck_assert_msg(got == want, "line %d: status %d, not %d: %s", line, got, want, err.message);
    ck_assert_msg(!words || strstr(err.message, words), "line %d: '%s' lacks '%s'", line,
                  err.message, words);
}

struct store_fixture fixture_open(void) {
    struct store_fixture fixture = {.state_dir = test_folder()};
    fixture.folder = path_join(fixture.state_dir.text, "arrays");
    MUST(store_open(fixture.state_dir.text, &fixture.store, &err));
    return fixture;
}

int fixture_files(const struct store_fixture *fixture) {
    DIR *folder = opendir(fixture->folder.text);
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    for (const struct dirent *file; (file = readdir(folder));) count += file->d_name[0] != '.';
    closedir(folder);
    return count;
}

struct store_key key_of(const char *name) {
    struct store_key key = {.uid = OWNER};
    snprintf(key.name, sizeof key.name, "%s", name);
    return key;
}

struct path fixture_path(const struct store_fixture *fixture, const char *name) {
    return path_join(fixture->folder.text, file_name_of(KEY(name)).text);
}

static uniqd_status note_entry(void *context, const struct store_entry *entry, uniqd_error *why) {
    struct folder_scan *scan = context;
    ck_assert_int_lt(scan->count, COUNT_OF(scan->entries));
    scan->entries[scan->count++] = *entry;
    return UNIQD_OK;
}

struct folder_scan fixture_reopen(struct store_fixture *fixture) {
    store_close(fixture->store);
    MUST(store_open(fixture->state_dir.text, &fixture->store, &err));
    struct folder_scan scan = {0};
    MUST(store_enumerate(fixture->store, note_entry, &scan, &err));
    return scan;
}

const struct store_entry *scan_entry(const struct folder_scan *scan, const char *name) {
    for (int i = 0; i < scan->count; i++)
        if (strcmp(scan->entries[i].key.name, name) == 0) return &scan->entries[i];
    ck_abort_msg("the scan did not find %s", name);
    abort();
}

struct store_put *begin(const struct store_fixture *fixture, const char *name) {
    struct store_put *put;
    MUST(store_put_begin(fixture->store, KEY(name), false, &put, &err));
    return put;
}

uniqd_status add_member(struct store_put *put, uniqd_member member) {
    struct member_message message;
    TRY(member_encode(&member, &message, &err));
    return store_put_member(put, &message.member, &err);
}

static uint8_t *make_bytes(uint64_t count, uint8_t seed) {
    uint8_t *bytes = test_alloc(count + 1);
    for (uint64_t i = 0; i < count; i++) bytes[i] = (uint8_t)((i + seed) % 251 + 1);
    return bytes;
}

uniqd_status put_bytes(const struct store_fixture *fixture, const char *name, uint64_t count,
                       uint8_t seed) {
    enum { ODD_STEP = 700001 };
    struct store_put *put = begin(fixture, name);
    uint8_t *bytes = make_bytes(count, seed);
    uniqd_status status = add_member(put, BYTES_MEMBER(NULL, count));
    for (uint64_t done = 0; done < count && status == UNIQD_OK; done += ODD_STEP)
        status = store_put_append(put, bytes + done, MIN(count - done, ODD_STEP), &err);
    free(bytes);
    if (status == UNIQD_OK) return store_put_commit(put, &(struct store_entry){0}, &err);
    store_put_abort(put);
    return status;
}

struct store_file *open_file(const struct store_fixture *fixture, const char *name) {
    struct store_file *file;
    MUST(store_file_open(fixture->store, KEY(name), &(uint64_t){UINT64_MAX}, &file, &err));
    return file;
}

uniqd_reference reference_to(const struct store_file *file, const char *member) {
    Uniqd__Contents page;
    store_file_page(file, 0, &page);
    uniqd_reference reference = {.member = member};
    for (size_t i = 0; i < page.n_members; i++) {
        const ProtobufCBinaryData name = page.members[i]->name;
        if (name.len == strlen(member) && (!name.len || memcmp(name.data, member, name.len) == 0))
            reference.form = page.members[i]->form;
    }
    return reference;
}

const struct store_member *member_of(const struct store_file *file, const char *member) {
    const uniqd_reference reference = reference_to(file, member);
    const struct store_member *found;
    MUST(store_file_find(file, &reference, &found, &err));
    return found;
}

uniqd_status read_whole(const struct store_fixture *fixture, const char *name) {
    struct store_file *file;
    TRY(store_file_open(fixture->store, KEY(name), &(uint64_t){UINT64_MAX}, &file, &err));
    const struct store_member *member = member_of(file, "");
    const uniqd_status status =
        store_file_verify(file, member->described.array.data, member->bytes, &err);
    store_file_close(file);
    return status;
}

void expect_file_bytes(struct store_file *file, uint64_t count, uint8_t seed) {
    const struct store_member *member = member_of(file, "");
    ck_assert_uint_eq(member->bytes, count);
    MUST(store_file_verify(file, member->described.array.data, count, &err));
    uint8_t *bytes = make_bytes(count, seed);
    ck_assert(memcmp(member->described.array.data, bytes, count) == 0);
    free(bytes);
    MUST(store_file_check(file, &err));
}

void expect_bytes(const struct store_fixture *fixture, const char *name, uint64_t count,
                  uint8_t seed) {
    struct store_file *file = open_file(fixture, name);
    expect_file_bytes(file, count, seed);
    store_file_close(file);
}

void expect_written_alike(const char *path, const char *sample) {
    size_t size, fresh_size;
    char *fresh = test_read_file(path, &fresh_size), *stored = test_read_file(sample, &size);
    ck_assert_uint_eq(fresh_size, size);
    ck_assert_mem_eq(fresh, stored, offsetof(struct store_header, stored_at));
    const size_t header = sizeof(struct store_header);
    ck_assert(memcmp(fresh + header, stored + header, size - header) == 0);
    free(fresh);
    free(stored);
}
