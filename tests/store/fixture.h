/* What the store's tests share: a store in a new folder, and arrays of bytes made from a seed. */
#pragma once

#include "daemon/store/file.h"
#include "daemon/store/put.h"
#include "daemon/store/store.h"
#include "tests/support/harness.h"

enum { OWNER = 1000, SEVERAL_BLOCKS = 2 * FORMAT_BLOCK + 5000 };

struct store_fixture {
    struct path state_dir, folder;
    struct store *store;
};

struct store_fixture fixture_open(void);
/* How many files are in the folder, of any kind. */
int fixture_files(const struct store_fixture *fixture);
struct path fixture_path(const struct store_fixture *fixture, const char *name);

struct folder_scan {
    int count;
    struct store_entry entries[8];
};

/* As a restart would. */
struct folder_scan fixture_reopen(struct store_fixture *fixture);
const struct store_entry *scan_entry(const struct folder_scan *scan, const char *name);

struct store_key key_of(const char *name);
#define KEY(name) ((struct store_key[]){key_of(name)})

/* The calls inside EXPECT() and MUST() pass &err. */
extern uniqd_error err;
void expect_status(uniqd_status got, uniqd_status want, const char *words, int line);
#define EXPECT(call, want, words) expect_status(call, want, words, __LINE__)
#define MUST(call) EXPECT(call, UNIQD_OK, NULL)

struct store_put *begin(const struct store_fixture *fixture, const char *name);
uniqd_status add_member(struct store_put *put, uniqd_member member);
#define BYTES_MEMBER(text, count) ((uniqd_member){text, .array = {UNIQD_U8, .length = (count)}})

/* All the steps of putting one unnamed member of u8. */
uniqd_status put_bytes(const struct store_fixture *fixture, const char *name, uint64_t count,
                       uint8_t seed);

struct store_file *open_file(const struct store_fixture *fixture, const char *name);
/* With the form that a lookup would give. */
uniqd_reference reference_to(const struct store_file *file, const char *member);
const struct store_member *member_of(const struct store_file *file, const char *member);

/* Opens it, and verifies all of its one member. */
uniqd_status read_whole(const struct store_fixture *fixture, const char *name);
void expect_file_bytes(struct store_file *file, uint64_t count, uint8_t seed);
void expect_bytes(const struct store_fixture *fixture, const char *name, uint64_t count,
                  uint8_t seed);

/* Requires two files to be the same but for when they were stored, and their versions. */
void expect_written_alike(const char *path, const char *sample);
