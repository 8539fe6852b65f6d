/* Sets, a client's own and shared: their answers, growth, refusals, lifetime and quotas. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/client/cases.h"
#include "tests/client/set_model.h"

static const struct set_home {
    int transport;
    enum test_gpus gpus;
} homes[] = {{TRANSPORT_EMBEDDED, TEST_NO_GPU},
             {TEST_UNIX, TEST_NO_GPU},
             {TEST_UNIX, TEST_SIMULATED_GPUS},
             {TEST_TCP, TEST_SIMULATED_GPUS},
             {TEST_UNIX, TEST_REAL_GPUS}};
enum { OWN, ON_CPU, ON_SIMULATED_GPU, ON_REAL_GPU = COUNT_OF(homes) - 1 };

/* Short slices give a small add many steps. With no GPU it skips, and gives no client. */
static struct client_fixture open_home(int home, const char *argument) {
    const struct client_fixture fixture = fixture_with(
        homes[home].transport,
        (struct test_daemon_options){.gpus = homes[home].gpus,
                                     .arguments = {"--slice-bytes=1048576", argument}});
    return fixture_skips_without_gpu(fixture, homes[home].gpus) ? (struct client_fixture){0}
                                                                : fixture;
}

START_TEST(a_set_follows_its_model_as_it_grows) {
    static const uint64_t lengths[] = {0, 1, 63, 1, 900, 0, 65, 1025, 5000, 3, 70000, 64, 300000};
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    struct set_model model = set_model_new(fixture.client, fixture.place, 150000);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        add_random_keys(&model, lengths[i]);
        if (i % 3 == 0) expect_like_model(&model);
    }
    set_model_free(&model);

    model = set_model_new(fixture.client, fixture.place, 1024); /* exactly its first capacity */
    for (int i = 0; i < 3; i++) add_random_keys(&model, 20000);
    ck_assert_uint_eq(model.length, model.bound);
    expect_like_model(&model);
    set_model_free(&model);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_add_may_exceed_the_clients_scratch) {
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    struct set_model model = set_model_new(fixture.client, fixture.place, 400000);
    add_random_keys(&model, HUGE / 2);
    expect_like_model(&model);
    set_model_free(&model);
    fixture_close(fixture);
}
END_TEST

static uniqd_result run(uniqd_client *client, uniqd_job job) {
    uniqd_result result;
    MUST(uniqd_run(client, &job, &result, &err));
    return result;
}

START_TEST(a_set_stands_in_any_job_that_takes_one) {
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    uniqd_client *client = fixture.client;
    const double keys[] = {-0.0, NAN, 2, 0.0, -NAN, 2.5}, probes[] = {7, 0.0, NAN, 2.5};
    uniqd_array set;
    bool mask[COUNT_OF(keys)] = {0};
    MUST(uniqd_set_new(client, UNIQD_VIEW(keys, 0), fixture.place, &set, &err));
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = UNIQD_VIEW(probes, 4), .set = set);
    ck_assert_uint_eq(run(client, job).count, 0);
    const uniqd_job add = UNIQD_JOB(.operation = UNIQD_OP_ADD, .input = UNIQD_VIEW(keys, 6),
                                    .set = set, .mask = UNIQD_VIEW(mask, 6));
    ck_assert_int_eq(run(client, add).ran_on, fixture.place);
    ck_assert_mem_eq(mask, ((bool[]){true, true, true, false, false, true}), sizeof mask);

    /* The job that first puts the NaN in the table is one that does not look for it. */
    ck_assert_uint_eq(run(client, job).count, 2);
    ck_assert_uint_eq(run(client, add).count, 0);
    job.equality = UNIQD_NANS_EQUAL;
    ck_assert_uint_eq(run(client, job).count, 3);
    job.equality = UNIQD_BITWISE;
    ck_assert_uint_eq(run(client, job).count, 2);
    job.equality = UNIQD_DEFAULT_EQUALITY;
    job.operation = UNIQD_OP_FIND;
    ck_assert_uint_eq(run(client, job).index, 1);

    int16_t numbers[] = {1, 2, 3, 0};
    job.operation = UNIQD_OP_SELECT;
    job.input = job.output = UNIQD_VIEW(numbers, 4);
    job.invert = true;
    ck_assert_uint_eq(run(client, job).count, 2);
    ck_assert_mem_eq(numbers, ((int16_t[]){1, 3}), 2 * sizeof *numbers);
    fixture_close(fixture);
}
END_TEST

START_TEST(records_are_keys_whatever_their_padding) {
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    static const uniqd_field fields[] = {{"a", UNIQD_U8, 0, 0}, {"b", UNIQD_U16, 2, 0}};
    static const uniqd_record record = {4, 2, fields};
    const uint8_t keys[][4] = {{1, 0, 2, 0}, {9}, {1, 77, 2, 0}, {9}, {1, 0, 2, 1}, {9}};
    const uniqd_array every_other = uniqd_strided(uniqd_view_records(&record, keys, 0), 3, 8);
    uniqd_array set;
    bool mask[3] = {0};
    uniqd_result result;
    MUST(uniqd_set_new(fixture.client, every_other, fixture.place, &set, &err));
    MUST(uniqd_set_add(fixture.client, set, every_other, UNIQD_VIEW(mask, 3), &result, &err));
    ck_assert_mem_eq(mask, ((bool[]){true, false, true}), sizeof mask);
    MUST(uniqd_set_add(fixture.client, set, uniqd_view_records(&record, keys, 3), (uniqd_array){0},
                       &result, &err));
    ck_assert_uint_eq(result.count, 1);
    uint8_t stored[3][4] = {0};
    set.length = 3;
    MUST(uniqd_copy(fixture.client, set, uniqd_view_records(&record, stored, 3), &err));
    ck_assert_mem_eq(stored, ((uint8_t[]){1, 0, 2, 0, 1, 0, 2, 1, 9, 0, 0, 0}), sizeof stored);
    fixture_close(fixture);
}
END_TEST

static void expect_refusal(uniqd_client *client, uniqd_job job, const char *words) {
    EXPECT(uniqd_run(client, &job, &(uniqd_result){0}, &err), UNIQD_E_INVALID, words);
}

START_TEST(a_bad_job_is_refused_and_adds_nothing) {
    const struct client_fixture fixture = open_home(_i, NULL);
    uniqd_client *client = fixture.client;
    struct set_model model = set_model_new(client, fixture.place, 1000);
    add_random_keys(&model, 10);
    const uniqd_job add = random_add(&model, 100);
    uniqd_job job;
#define REFUSED(change, words) (job = add, (change), expect_refusal(client, job, words))
    REFUSED(job.input.type = UNIQD_I64, "one type");
    REFUSED(job.input.type = job.set.type = UNIQD_F64, "another type");
    REFUSED(job.set.length = 1, "whole of a set");
    REFUSED(job.set = add.input, "not an array");
    REFUSED(job.input = add.set, "input is a set");
    REFUSED(job.mask.length--, "mask has room");
    REFUSED(job.invert = true, "invert");
    REFUSED(job.equality = UNIQD_BITWISE, "bitwise");
    if (_i != OWN) REFUSED(job.on = UNIQD_ON_CALLER, "in the daemon");
    if (_i == ON_SIMULATED_GPU) REFUSED(job.on = UNIQD_ON_CPU, "where its set is");
    EXPECT(uniqd_enqueue(client, &add, NULL, &err), UNIQD_E_INVALID, "does not wait");

    uniqd_array part = model.set;
    part.length = model.length + 1;
    EXPECT(uniqd_copy(client, part, add.input, &err), UNIQD_E_INVALID, "out of range");
    part.length = 1;
    EXPECT(uniqd_copy(client, uniqd_subarray(add.input, 0, 1), part, &err), UNIQD_E_INVALID,
           "output is a set");
    expect_like_model(&model);
    set_model_free(&model);
    EXPECT(uniqd_run(client, &add, &(uniqd_result){0}, &err), UNIQD_E_HANDLE, "freed");
    free_add(add);
    fixture_close(fixture);
}
END_TEST

/* Stopping. Each try gets further than the last, until one ends. */

static bool stop_after(void *times_left) { return !(*(uint64_t *)times_left)--; }

static uniqd_status try_with_deadline(uniqd_client *client, uniqd_job add, uint64_t us,
                                      uniqd_result *out) {
    add.timeout_us = us;
    return uniqd_run(client, &add, out, &err);
}

static uniqd_status try_with_stop(uniqd_client *client, uniqd_job add, uint64_t us,
                                  uniqd_result *out) {
    add.should_stop = stop_after;
    add.stop_context = &(uint64_t){us / 1000};
    return uniqd_run(client, &add, out, &err);
}

static uniqd_status try_with_cancel(uniqd_client *client, uniqd_job add, uint64_t us,
                                    uniqd_result *out) {
    const uint64_t ticket = submit(client, add);
    usleep((useconds_t)us);
    MUST(uniqd_cancel(client, ticket, &err));
    const uniqd_completion done = collect(client);
    *out = done.result;
    return done.status;
}

START_TEST(an_add_that_stops_adds_nothing) {
    static uniqd_status (*const tries[])(uniqd_client *, uniqd_job, uint64_t, uniqd_result *) = {
        try_with_deadline, try_with_stop, try_with_cancel};
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    unsigned stops = 0;
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        struct set_model model = set_model_new(fixture.client, fixture.place, 300000);
        add_random_keys(&model, 70000);
        /* The first fits the set's memory, and the second makes it grow. */
        for (uint64_t length = 2000; length <= 400000; length *= 200) {
            const uniqd_job add = random_add(&model, length);
            uniqd_result result;
            uniqd_status status;
            for (uint64_t us = 1; (status = tries[i](fixture.client, add, us, &result));
                 us += us / 2 + 20, stops++)
                EXPECT(status, i ? UNIQD_E_CANCELLED : UNIQD_E_DEADLINE, NULL);
            expect_added(&model, add, result);
            free_add(add);
        }
        expect_like_model(&model);
        set_model_free(&model);
    }
    ck_assert_uint_gt(stops, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(submitted_jobs_see_the_adds_before_them) {
    const struct client_fixture fixture = open_home(_i, NULL);
    if (!fixture.client) return;
    struct set_model model = set_model_new(fixture.client, fixture.place, 50000);
    uniqd_job adds[6];
    uniqd_result results[COUNT_OF(adds) + 1];
    for (size_t i = 0; i < COUNT_OF(adds); i++)
        submit(fixture.client, adds[i] = random_add(&model, 100U << 2 * i));
    const uint64_t last =
        submit(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_COUNT, .set = model.set,
                                         .input = adds[COUNT_OF(adds) - 1].input, .invert = true));
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        const uniqd_completion done = collect(fixture.client);
        MUST(done.status);
        results[COUNT_OF(adds) - (last - done.ticket)] = done.result;
    }
    for (size_t i = 0; i < COUNT_OF(adds); i++) {
        expect_added(&model, adds[i], results[i]);
        free_add(adds[i]);
    }
    ck_assert_uint_eq(results[COUNT_OF(adds)].count, 0);
    set_model_free(&model);
    fixture_close(fixture);
}
END_TEST

/* Quotas and lifetime */

static uint64_t bytes_used(struct client_fixture fixture) {
    const bool is_gpu = fixture.place == UNIQD_ON_GPU;
    return report_of(fixture.client)
        .users[0]
        .used[is_gpu ? UNIQD_RESOURCE_GPU_BYTES : UNIQD_RESOURCE_HOST_BYTES];
}

START_TEST(a_set_is_charged_and_stops_at_the_quota) {
    const struct client_fixture fixture =
        open_home(_i, _i == ON_CPU ? "--limit=user_host_memory=2M" : "--limit=user_gpu_memory=2M");
    if (!fixture.client) return;
    const uint64_t before = bytes_used(fixture);
    struct set_model model = set_model_new(fixture.client, UNIQD_ON_AUTO, 500000);
    for (uniqd_status status = UNIQD_OK; status == UNIQD_OK;) {
        const uniqd_job add = random_add(&model, 3000);
        uniqd_result result;
        status = uniqd_run(fixture.client, &add, &result, &err);
        if (status == UNIQD_OK) expect_added(&model, add, result);
        else EXPECT(status, UNIQD_E_LIMIT, "_memory)");
        free_add(add);
    }
    ck_assert_uint_gt(model.length, 10000);
    ck_assert_uint_ge(bytes_used(fixture), before + model.length * sizeof(uint64_t));
    ck_assert_uint_le(bytes_used(fixture), 2 * MIB);
    const uniqd_job old_keys = UNIQD_JOB(.operation = UNIQD_OP_ADD, .set = model.set,
                                         .input = UNIQD_VIEW(model.keys + model.length - 100, 100));
    const uniqd_result after = run(fixture.client, old_keys);
    ck_assert_uint_eq(after.count, 0);
    ck_assert_uint_eq(after.index, model.length);
    set_model_free(&model);
    ck_assert_uint_eq(bytes_used(fixture), before);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_shared_set_is_its_users_and_ends_with_its_maker) {
    const struct client_fixture fixture = fixture_open(TEST_TCP);
    uniqd_client *maker = connect_with(OPTIONS(.address = fixture.daemon->unix_url));
    uniqd_client *stranger =
        connect_with(OPTIONS(.address = fixture.daemon->tcp_url, .token = TEST_OTHER_TOKEN));
    uniqd_array set;
    uint64_t length;
    MUST(uniqd_set_new(maker, uniqd_view(UNIQD_U8, NULL, 0), UNIQD_ON_AUTO, &set, &err));
    MUST(uniqd_set_length(fixture.client, set, &length, &err));
    EXPECT(uniqd_set_length(stranger, set, &length, &err), UNIQD_E_HANDLE, "not yours");
    uniqd_close(stranger);
    uniqd_close(maker);
    EVENTUALLY(uniqd_set_length(fixture.client, set, &length, &err) == UNIQD_E_HANDLE);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_shared_set_needs_a_daemon) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    EXPECT(uniqd_set_new(fixture.client, uniqd_view(UNIQD_U8, NULL, 0), UNIQD_ON_AUTO,
                         &(uniqd_array){0}, &err),
           UNIQD_E_UNAVAILABLE, "a shared set needs a daemon");
    fixture_close(fixture);
}
END_TEST

START_TEST(an_own_set_stays_in_its_process) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX); /* which prefers the daemon */
    struct set_model model = set_model_new(fixture.client, UNIQD_ON_CALLER, 5000);
    add_random_keys(&model, 3000);
    const pid_t child = fork();
    if (!child) {
        const uniqd_status status =
            uniqd_set_length(fixture.client, model.set, &(uint64_t){0}, &err);
        _exit(status != UNIQD_E_HANDLE || !strstr(err.message, "after a fork"));
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = UNIQD_VIEW(model.keys, 100),
                              .set = model.set, .on = UNIQD_ON_CPU);
    ck_assert_uint_eq(run(fixture.client, job).count, 100);
    job.operation = UNIQD_OP_ADD;
    expect_refusal(fixture.client, job, "where its set is");
    expect_like_model(&model);
    set_model_free(&model);
    fixture_close(fixture);
}
END_TEST

static void *add_and_look_up(void *copy_of_model) {
    struct set_model *model = copy_of_model;
    for (int i = 0; i < 40; i++) {
        uniqd_job job = random_add(model, 2000);
        model->length += run(model->client, job).count;
        job.operation = UNIQD_OP_ISIN;
        ck_assert_uint_eq(run(model->client, job).count, 2000);
        free_add(job);
    }
    return NULL;
}

START_TEST(threads_take_turns_at_an_own_set) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    struct set_model model = set_model_new(fixture.client, UNIQD_ON_CALLER, 100000), copies[4];
    pthread_t threads[COUNT_OF(copies)];
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        copies[i] = model;
        copies[i].rng = rng_for(i);
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_and_look_up, &copies[i]), 0);
    }
    uint64_t new_keys = 0;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        pthread_join(threads[i], NULL);
        new_keys += copies[i].length;
    }
    const uniqd_array keys = fetch_keys(fixture.client, model.set);
    ck_assert_uint_eq(keys.length, new_keys);
    ck_assert_uint_eq(
        run(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .input = keys)).count,
        new_keys);
    free(keys.data);
    set_model_free(&model);
    fixture_close(fixture);
}
END_TEST

void add_set_tests(TCase *tcase, TCase *real) {
    const TTest *const everywhere[] = {
        a_set_follows_its_model_as_it_grows,    an_add_may_exceed_the_clients_scratch,
        a_set_stands_in_any_job_that_takes_one, records_are_keys_whatever_their_padding,
        an_add_that_stops_adds_nothing,         submitted_jobs_see_the_adds_before_them,
        a_set_is_charged_and_stops_at_the_quota};
    for (size_t i = 0; i < COUNT_OF(everywhere); i++) {
        const bool has_quota = everywhere[i] == a_set_is_charged_and_stops_at_the_quota;
        tcase_add_loop_test(tcase, everywhere[i], has_quota ? ON_CPU : OWN, ON_REAL_GPU);
        tcase_add_loop_test(real, everywhere[i], ON_REAL_GPU, ON_REAL_GPU + 1);
    }
    tcase_add_loop_test(tcase, a_bad_job_is_refused_and_adds_nothing, OWN, ON_SIMULATED_GPU + 1);
    tcase_add_test(tcase, a_shared_set_is_its_users_and_ends_with_its_maker);
    tcase_add_test(tcase, a_shared_set_needs_a_daemon);
    tcase_add_test(tcase, an_own_set_stays_in_its_process);
    tcase_add_test(tcase, threads_take_turns_at_an_own_set);
}
