/* Named arrays through a crash, a full disk, damage, and replacement while they are read. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/named.h"

/* The files of the arrays' folder that match, and the first of them. */
static size_t find_files(const struct client_fixture *fixture, const char *pattern,
                         struct path *first) {
    glob_t found = {0};
    const struct path folder = path_join(fixture->daemon->state_dir.text, "arrays");
    glob(path_join(folder.text, pattern).text, 0, NULL, &found);
    const size_t count = found.gl_pathc;
    if (count && first) *first = path_join("", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

START_TEST(a_crash_during_a_put_leaves_the_old_version_and_no_temporary_file) {
    const struct client_fixture fixture = fixture_open(_i);
    put_steps(fixture.client, "a", SMALL, UNIQD_PRIVATE);
    const uniqd_array steps = host_steps(CHUNKS);
    const uniqd_member half = {NULL, uniqd_subarray(steps, 0, LARGE), &steps.length, .rank = 1};
    const uniqd_array rest = uniqd_subarray(steps, LARGE, LARGE);
    uniqd_writer *writer;
    MUST(uniqd_put_begin(fixture.client, "a", UNIQD_PRIVATE, 0, &writer, &err));
    MUST(uniqd_put_member(writer, &half, &err));
    test_daemon_kill(fixture.daemon);
    ck_assert_uint_eq(find_files(&fixture, "*", NULL), 2);
    test_daemon_restart(fixture.daemon);
    EXPECT(uniqd_put_more(writer, rest, &err), UNIQD_E_LOST, "nothing was stored");
    EXPECT(uniqd_put_commit(writer, &err), UNIQD_E_LOST, "nothing was stored");
    expect_stored_steps(fixture.client, "a", SMALL, STEP);
    ck_assert_uint_eq(find_files(&fixture, "*", NULL), 1);

    MUST(uniqd_put_begin(fixture.client, "a", UNIQD_PRIVATE, 0, &writer, &err));
    MUST(uniqd_put_member(writer, &half, &err));
    MUST(uniqd_put_more(writer, rest, &err));
    MUST(uniqd_put_commit(writer, &err));
    expect_stored_steps(fixture.client, "a", CHUNKS, STEP);
    free(steps.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_full_disk_leaves_the_old_version) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    put_steps(fixture.client, "a", SMALL, UNIQD_PRIVATE);
    ck_assert_int_eq(prlimit(fixture.daemon->pid, RLIMIT_FSIZE, &(struct rlimit){MIB, MIB}, NULL),
                     0);
    const uniqd_array steps = host_steps(CHUNKS);
    EXPECT(uniqd_put(fixture.client, "a", steps, UNIQD_PRIVATE, &err), UNIQD_E_DISK_FULL,
           "is full");
    expect_stored_steps(fixture.client, "a", SMALL, STEP);
    ck_assert_uint_eq(find_files(&fixture, "*", NULL), 1);
    free(steps.data);
    fixture_close(fixture);
}
END_TEST

enum file_damage { CUT_IN_USE, DATA_AT_REST, HEADER_AT_REST, DAMAGE_KINDS };

START_TEST(a_damaged_array_fails_alone_and_can_be_replaced) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_client *client = fixture.client;
    put_steps(client, "hurt", CHUNKS, UNIQD_PRIVATE);
    struct path path;
    ck_assert_uint_eq(find_files(&fixture, "*", &path), 1);
    put_steps(client, "sound", SMALL, UNIQD_PRIVATE);
    uniqd_named *named = look_up(client, "hurt");
    expect_runs(client, named->members[0].array);

    const int file = open(path.text, O_WRONLY);
    if (_i == CUT_IN_USE) ck_assert_int_eq(ftruncate(file, MIB), 0);
    else ck_assert_int_eq(pwrite(file, "rot", 3, _i == DATA_AT_REST ? 3 * MIB : 20), 3);
    close(file);
    if (_i != CUT_IN_USE) test_daemon_restart(fixture.daemon);
    uniqd_ping(client, NULL); /* it may be the one to find the old connection dead */

    EXPECT(uniqd_unique_count(client, named->members[0].array, &(uniqd_result){0}, &err),
           UNIQD_E_DAMAGED, "'hurt'");
    uniqd_listing listing;
    MUST(uniqd_list(client, &listing, &err));
    ck_assert(listing.count == 2 && *listing.entries[0].damage && !*listing.entries[1].damage);
    uniqd_listing_free(&listing);
    expect_stored_steps(client, "sound", SMALL, STEP);
    put_steps(client, "hurt", CHUNKS, UNIQD_PRIVATE);
    expect_runs(client, named->members[0].array);
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

struct replacer {
    uniqd_client *client;
    atomic_int version;
};

enum { VERSIONS = 8 };

static void put_version(uniqd_client *client, int32_t version) {
    MUST(uniqd_put(client, "a", uniqd_strided(UNIQD_VIEW(&version, 1), CHUNKS, 0), UNIQD_PRIVATE,
                   &err));
}

static void *keep_replacing(void *context) {
    struct replacer *replacer = context;
    for (; replacer->version < VERSIONS; replacer->version++)
        put_version(replacer->client, replacer->version);
    return NULL;
}

START_TEST(a_fetch_in_many_chunks_reads_one_version) {
    const struct client_fixture fixture = fixture_open(TEST_IPC);
    put_version(fixture.client, -1);
    uniqd_named *named = look_up(fixture.client, "a");
    struct replacer replacer = {.client =
                                    connect_with(OPTIONS(.address = fixture.daemon->unix_url))};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_replacing, &replacer), 0);
    int32_t *values = test_alloc(CHUNKS * sizeof *values);
    do {
        MUST(uniqd_copy(fixture.client, named->members[0].array, UNIQD_VIEW(values, CHUNKS), &err));
        ck_assert(memcmp(values, values + 1, (CHUNKS - 1) * sizeof *values) == 0);
    } while (replacer.version < VERSIONS);
    pthread_join(thread, NULL);
    free(values);
    uniqd_named_free(named);
    uniqd_close(replacer.client);
    fixture_close(fixture);
}
END_TEST

void add_named_fault_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_crash_during_a_put_leaves_the_old_version_and_no_temporary_file, 0,
                        TEST_TRANSPORTS);
    tcase_add_test(tcase, a_full_disk_leaves_the_old_version);
    tcase_add_loop_test(tcase, a_damaged_array_fails_alone_and_can_be_replaced, 0, DAMAGE_KINDS);
    tcase_add_test(tcase, a_fetch_in_many_chunks_reads_one_version);
}
