/* Device arrays in a daemon's jobs, by CUDA IPC, and in the caller's, through the host. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/device/cases.h"
#include "tests/device/probe.h"

/* What the report counts for each allocation that the daemon has open. */
enum { IMPORT_BYTES = 4096 };

enum { DELAY_US = 100000 };

/* Managed memory can hang a card that is short of memory, so only the simulation has it. */
static int memory_kinds(bool is_on_gpu) { return is_on_gpu ? MANAGED : MANAGED + 1; }

static struct client_fixture fixture;
static uniqd_result result;

static bool open_without_context(int transport, struct test_daemon_options options) {
    if (!cuda_load(is_real)) return false;
    options.gpus = is_real ? TEST_REAL_GPUS : TEST_SIMULATED_GPUS;
    fixture = fixture_with(transport, options);
    if (transport == TRANSPORT_EMBEDDED) {
        uniqd_close(fixture.client);
        fixture.client = connect_with(OPTIONS(.address = "embedded", .on = UNIQD_ON_CALLER));
    }
    if (!is_real || transport == TRANSPORT_EMBEDDED || report_of(fixture.client).device_count > 1)
        return true;
    fixture_close(fixture);
    test_skip_without_gpu("the daemon found no GPU");
    return false;
}

static bool open_with(int transport, struct test_daemon_options options) {
    if (!open_without_context(transport, options)) return false;
    cuda_start();
    return true;
}

static bool open_local(void) { return open_with(TEST_UNIX, (struct test_daemon_options){0}); }

/* auto comes to CUDA IPC only without the stream place, and only the simulation can lack that. */
static uniqd_client *connect_auto_without_stream(void) {
    setenv("UNIQD_SIMULATED_OLD_DRIVER", "1", 1);
    return connect_with(OPTIONS(.address = fixture.daemon->unix_url));
}

static uint64_t open_imports(void) {
    const uniqd_report report = report_of(fixture.client);
    uint64_t bytes = 0;
    for (unsigned i = 1; i < report.device_count; i++) bytes += report.devices[i].memory_used;
    return bytes / IMPORT_BYTES;
}

static void await_no_imports(void) {
    while (open_imports()) usleep(10000);
}

static uint64_t count_of(uniqd_array array, int64_t value) {
    MUST(uniqd_count(fixture.client, array, uniqd_int(value), &result, &err));
    return result.count;
}

/* The runs' first elements, and after them the steps that were there before. */
static void expect_runs_then_steps(uniqd_array device, uint64_t runs) {
    const uniqd_array host = to_host(device);
    expect_steps(host, runs, 1);
    const int32_t *values = host.data;
    uint64_t right = runs;
    while (right < host.length && values[right] == (int32_t)(right / STEP)) right++;
    ck_assert_uint_eq(right, host.length);
    free(host.data);
}

static void check_reading(uniqd_array steps) {
    ck_assert_int_eq(expect_runs(fixture.client, steps), fixture.place);
    ck_assert_uint_eq(count_of(uniqd_subarray(steps, 5, 1001), 1), 3);
    ck_assert_uint_eq(count_of(uniqd_strided(steps, steps.length / 2, 8), 9), 2);
    ck_assert_uint_eq(count_of(uniqd_strided(uniqd_subarray(steps, 8, 1), 77, 0), 2), 77);
    ck_assert_uint_eq(count_of(uniqd_subarray(steps, 0, 0), 0), 0);
    const uniqd_array backwards = uniqd_strided(uniqd_subarray(steps, 99, 1), 100, -4);
    MUST(uniqd_find(fixture.client, backwards, uniqd_int(0), &result, &err));
    ck_assert_uint_eq(result.index, 96);

    uniqd_array unaligned = steps; /* each element is the upper bytes of one, and a low byte */
    unaligned.data = (char *)steps.data + 1;
    unaligned.length = 100;
    ck_assert_uint_eq(count_of(unaligned, 3 << 24), STEP);

    const uniqd_record pair = {.size = 8};
    const uniqd_array pairs = uniqd_view_records(&pair, steps.data, 500);
    MUST(uniqd_unique_count(fixture.client, uniqd_on_device(pairs, NULL), &result, &err));
    ck_assert_uint_eq(result.count, 250);
}

static void check_writing(enum memory_kind kind, uniqd_array steps) {
    const uniqd_array output = device_steps(kind, LARGE);
    MUST(uniqd_unique_copy(fixture.client, steps, output, &result, &err));
    expect_runs_then_steps(output, LARGE / STEP);

    const uniqd_array host = host_steps(LARGE);
    MUST(uniqd_copy(fixture.client, host, output, &err));
    expect_runs_then_steps(output, 0);
    EXPECT(uniqd_unique_copy(fixture.client, host, uniqd_subarray(output, 0, 10), &result, &err),
           UNIQD_E_OUTPUT_FULL, NULL);
    expect_runs_then_steps(output, 10);
    free(host.data);

    submit(fixture.client, unique_in_place(steps));
    ck_assert_uint_eq(collect(fixture.client).result.count, LARGE / STEP);
    expect_runs_then_steps(uniqd_subarray(steps, 0, LARGE / STEP), LARGE / STEP);
}

START_TEST(every_kind_of_memory_is_read_and_written_by_every_transport) {
    if (!open_with(_i, (struct test_daemon_options){0})) return;
    for (int kind = PLAIN; kind < memory_kinds(is_real); kind++) {
        const uniqd_array steps = device_steps(kind, LARGE);
        check_reading(steps);
        check_writing(kind, steps);
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(views_reach_the_last_byte_of_any_allocation) {
    if (!open_local()) return;
    const uint64_t sizes[] = {1, 17, 1001, 2 * MIB - 1, 2 * MIB, 2 * MIB + 3};
    void *zeros = test_alloc(3 * MIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uniqd_array bytes = to_device(PLAIN, uniqd_view(UNIQD_U8, zeros, sizes[i]));
        for (uint64_t start = 0; start < MIN(sizes[i], 18); start++) {
            const uniqd_array rest = uniqd_subarray(bytes, start, UINT64_MAX);
            ck_assert_uint_eq(count_of(rest, 0), rest.length);
            MUST(uniqd_equal(fixture.client, rest, uniqd_subarray(bytes, 0, rest.length), &result,
                             &err));
            ck_assert(result.equal);
        }
        MUST(uniqd_unique(fixture.client, bytes, &result, &err));
        ck_assert_uint_eq(result.count, 1);
    }
    free(zeros);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_reallocated_address_gives_the_new_contents) {
    if (!open_local()) return;
    const uniqd_array neighbour = device_steps(PLAIN, SMALL);
    expect_runs(fixture.client, neighbour);
    for (int round = 0; round < 12; round++) {
        const uint64_t length = (round < 6 ? SMALL : LARGE) + round % 3 * 4000;
        const uniqd_array array = device_steps(PLAIN, length);
        CUDA(fill(array.data, (unsigned)round, length, NULL));
        CUDA(await(NULL));
        ck_assert_uint_eq(count_of(array, round), length);
        CUDA(release(array.data));
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_call_waits_for_the_stream) {
    if (!open_local()) return;
    void *stream = stream_open();
    for (int kind = PLAIN; kind < memory_kinds(is_real); kind++) {
        const uniqd_array array = uniqd_on_device(device_steps(kind, SMALL), stream);
        expect_runs(fixture.client, array);
        stream_delay(stream, DELAY_US);
        CUDA(fill(array.data, 7, SMALL, stream));
        ck_assert_uint_eq(count_of(array, 7), SMALL);
    }
    fixture_close(fixture);
}
END_TEST

static void *count_runs_without_context(void *array) {
    for (int i = 0; i < 20; i++) expect_runs(fixture.client, *(uniqd_array *)array);
    void *context;
    CUDA(current(&context));
    ck_assert_ptr_null(context);
    return NULL;
}

START_TEST(any_thread_may_call) {
    if (!open_local()) return;
    uniqd_array arrays[] = {device_steps(PLAIN, SMALL), device_steps(POOLED, SMALL)};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, count_runs_without_context, &arrays[i % 2]);
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
    fixture_close(fixture);
}
END_TEST

START_TEST(imports_end_when_forgotten_or_idle) {
    if (!open_local()) return;
    const uniqd_array array = device_steps(PLAIN, SMALL);
    count_of(array, 0);
    MUST(uniqd_forget_device_memory(fixture.client, (char *)array.data + 40, &err));
    ck_assert_uint_eq(open_imports(), 0);
    count_of(array, 0);
    count_of(device_steps(POOLED, SMALL), 0);
    await_no_imports();
    while (!is_real && fake_count("fake_allocations") > 2) usleep(10000);
    expect_runs(fixture.client, array);
    fixture_close(fixture);
}
END_TEST

static uniqd_array zeros_in(enum memory_kind kind, uint64_t bytes) {
    const uniqd_array array =
        uniqd_on_device(uniqd_view(UNIQD_I32, device_alloc(kind, bytes), bytes / 4), NULL);
    CUDA(fill(array.data, 0, array.length, NULL));
    CUDA(await(NULL));
    return array;
}

START_TEST(a_large_import_ends_with_its_job) {
    if (!open_local()) return;
    const uniqd_array large = zeros_in(PLAIN, 66 * MIB), pooled = zeros_in(POOLED, 66 * MIB);
    ck_assert_uint_eq(count_of(uniqd_subarray(large, 0, SMALL), 0), SMALL);
    ck_assert_uint_eq(open_imports(), 0);
    submit(fixture.client, count_runs(large));
    MUST(collect(fixture.client).status);
    ck_assert_uint_eq(open_imports(), 0);
    ck_assert_uint_eq(count_of(pooled, 0), pooled.length);
    if (!is_real) ck_assert_uint_eq(fake_count("fake_allocations"), 2);
    ck_assert_uint_eq(open_imports(), 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(idle_imports_hold_64_mib_at_most) {
    if (!open_local()) return;
    for (int i = 0; i < 5; i++) {
        count_of(uniqd_subarray(zeros_in(PLAIN, 30 * MIB), 0, SMALL), 0);
        ck_assert_uint_le(open_imports(), 2);
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_gpu_that_is_short_keeps_no_import) {
    if (!open_local()) return;
    const uniqd_array small = device_steps(PLAIN, LARGE);
    expect_runs(fixture.client, small);
    await_no_imports();
    if (is_real) CUDA(alloc(&(void *){NULL}, device_free_bytes() - 512 * MIB));
    else setenv("FAKE_CUDA_IS_SHORT", "1", 1);
    expect_runs(fixture.client, small);
    ck_assert_uint_eq(open_imports(), 0);
    fixture_close(fixture);
}
END_TEST

/* As PyTorch does when a GPU is full: it frees what it has cached, and tries once more at once. */
START_TEST(memory_freed_after_a_call_is_back_at_once) {
    if (!open_local()) return;
    expect_runs(fixture.client, device_steps(PLAIN, SMALL));
    const uint64_t most = device_free_bytes() / 10 * 6;
    for (uint64_t round = 0; round < 5; round++) {
        const uniqd_array array = zeros_in(PLAIN, most + round * 2 * MIB);
        ck_assert_uint_eq(count_of(uniqd_subarray(array, 0, LARGE), 0), LARGE);
        CUDA(release(array.data));
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(a_deadline_ends_the_wait_for_a_stream) {
    if (!open_local()) return;
    const uniqd_array array = device_steps(PLAIN, SMALL);
    uniqd_job job = count_runs(array);
    job.timeout_us = 1000;
    hold(NULL);
    CUDA(fill(array.data, 7, SMALL, LEGACY_STREAM));
    EXPECT(uniqd_run(fixture.client, &job, &result, &err), UNIQD_E_DEADLINE, "1000 us");
    let_go();
    ck_assert_uint_eq(count_of(array, 7), SMALL);
    fixture_close(fixture);
}
END_TEST

START_TEST(auto_does_without_a_stopped_daemon) {
    open_local();
    uniqd_client *auto_client = connect_auto_without_stream();
    const uniqd_array steps = device_steps(PLAIN, LARGE);
    ck_assert_int_ne(expect_runs(auto_client, steps), UNIQD_ON_CALLER);
    freeze(fixture.daemon);
    if (_i) ck_assert_int_eq(expect_runs(auto_client, steps), UNIQD_ON_CALLER);
    MUST(uniqd_unique(auto_client, steps, &result, &err));
    ck_assert_int_eq(result.ran_on, UNIQD_ON_CALLER);
    kill(fixture.daemon->pid, SIGCONT);
    MUST(uniqd_ping(auto_client, &err));
    await_no_imports();
    expect_runs_then_steps(uniqd_subarray(steps, 0, LARGE / STEP), LARGE / STEP);
    ck_assert_int_ne(expect_runs(auto_client, device_steps(PLAIN, LARGE)), UNIQD_ON_CALLER);
    uniqd_close(auto_client);
    fixture_close(fixture);
}
END_TEST

START_TEST(two_clients_are_serialized_on_one_allocation) {
    if (!open_with(TEST_UNIX,
                   (struct test_daemon_options){.environment = {"UNIQD_SIMULATED_DELAY_US=50000"}}))
        return;
    uniqd_client *second = connect_with(OPTIONS(.address = fixture.daemon->ipc_url));
    const uniqd_array steps = device_steps(PLAIN, LARGE);
    submit(fixture.client, unique_in_place(steps));
    MUST(uniqd_ping(fixture.client, &err));
    const uniqd_job later = UNIQD_JOB(.operation = UNIQD_OP_UNIQUE_COUNT, .on = UNIQD_ON_CPU,
                                      .input = uniqd_subarray(steps, 1, 100));
    MUST(uniqd_run(second, &later, &result, &err));
    ck_assert_uint_eq(result.count, 100);
    ck_assert_int_eq(collect(fixture.client).status, UNIQD_OK);
    uniqd_close(second);
    fixture_close(fixture);
}
END_TEST

START_TEST(mistakes_are_refused) {
    if (!open_local()) return;
    uniqd_array steps = device_steps(PLAIN, SMALL);
    EXPECT(uniqd_unique_copy(fixture.client, steps, uniqd_subarray(steps, 1, 500), &result, &err),
           UNIQD_E_INVALID, "overlaps");
    steps.length = GIB;
    EXPECT(uniqd_unique_count(fixture.client, steps, &result, &err), UNIQD_E_INVALID,
           "of a CUDA allocation");
    const int32_t host[4] = {0};
    EXPECT(uniqd_unique_count(fixture.client, uniqd_on_device(UNIQD_VIEW(host, 4), NULL), &result,
                              &err),
           UNIQD_E_INVALID, "no CUDA memory");
    EXPECT(uniqd_unique_count(fixture.client,
                              uniqd_on_device(resident_steps(fixture.client, 4), NULL), &result,
                              &err),
           UNIQD_E_INVALID, "has a handle");
    fixture_close(fixture);
}
END_TEST

START_TEST(idle_imports_are_evicted_at_the_limit) {
    if (!open_with(TEST_UNIX,
                   (struct test_daemon_options){.arguments = {"--limit", "user_imports=1"}}))
        return;
    const uniqd_array a = device_steps(PLAIN, SMALL), b = device_steps(PLAIN, SMALL);
    expect_runs(fixture.client, a);
    expect_runs(fixture.client, b);
    EXPECT(uniqd_equal(fixture.client, a, b, &result, &err), UNIQD_E_LIMIT, "(user_imports)");
    uniqd_client *auto_client = connect_auto_without_stream();
    MUST(uniqd_equal(auto_client, a, b, &result, &err));
    ck_assert(result.equal);
    uniqd_close(auto_client);
    fixture_close(fixture);
}
END_TEST

START_TEST(device_arrays_are_put_and_outlast_the_daemon) {
    if (!open_local()) return;
    const uniqd_array steps = device_steps(PLAIN, 3 * LARGE);
    expect_runs(fixture.client, steps);
    MUST(uniqd_put(fixture.client, "steps", steps, UNIQD_PRIVATE, &err));
    test_daemon_restart(fixture.daemon);
    expect_runs(fixture.client, steps);
    uniqd_named *named;
    MUST(uniqd_lookup(fixture.client, "steps", &named, &err));
    MUST(uniqd_equal(fixture.client, steps, named->members[0].array, &result, &err));
    ck_assert(result.equal);
    uniqd_named_free(named);
    const uniqd_array host = uniqd_view(UNIQD_I32, test_alloc(steps.length * 4), steps.length);
    MUST(uniqd_copy(fixture.client, steps, host, &err));
    expect_steps(host, host.length, STEP);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

/* Leaves jobs in flight, which read its memory and write it. */
static _Noreturn void work_until_killed(int ready) {
    cuda_start();
    const uniqd_array steps = device_steps(PLAIN, 10 * LARGE);
    expect_runs(fixture.client, steps);
    for (int i = 0; i < 20; i++)
        submit(fixture.client, i % 2 ? count_runs(steps) : unique_in_place(steps));
    if (write(ready, "", 1) != 1) _exit(1);
    for (;;) {
        collect(fixture.client);
        submit(fixture.client, unique_in_place(steps));
    }
}

START_TEST(a_killed_client_harms_nobody) {
    if (!open_without_context(TEST_UNIX, (struct test_daemon_options){0})) return;
    int ready[2];
    ck_assert_int_eq(pipe(ready), 0);
    const pid_t child = fork();
    if (child == 0) work_until_killed(ready[1]);
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &(char){0}, 1), 1);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    await_no_imports();
    cuda_start();
    ck_assert_int_eq(expect_runs(fixture.client, device_steps(PLAIN, LARGE)), UNIQD_ON_GPU);
    fixture_close(fixture);
}
END_TEST

START_TEST(another_user_exports_its_memory) {
    if (getuid() != 0) {
        test_skip("only root can become another user");
        return;
    }
    if (!open_without_context(TEST_UNIX, (struct test_daemon_options){0})) return;
    ck_assert_int_eq(chmod(fixture.daemon->runtime_dir.text, 0755), 0);
    const pid_t child = fork();
    if (child == 0) {
        if (setgid(TEST_OTHER_UID) != 0 || setuid(TEST_OTHER_UID) != 0) _exit(1);
        cuda_start();
        check_writing(PLAIN, device_steps(PLAIN, LARGE));
        _exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_import_is_reused) {
    open_local();
    const uniqd_array steps = device_steps(PLAIN, SMALL);
    submit(fixture.client, count_runs(steps)); /* so that it is never idle */
    for (uint64_t start = 0; start < 50; start++) count_of(uniqd_subarray(steps, start, 9), 0);
    ck_assert_uint_eq(fake_count("fake_exports"), 1);
    ck_assert_uint_eq(fake_count("fake_allocations"), 1);
    fixture_close(fixture);
}
END_TEST

START_TEST(the_gpu_is_matched_by_uuid) {
    open_local();
    setenv("FAKE_CUDA_DEVICE", "1", 1);
    count_of(device_steps(PLAIN, SMALL), 0);
    ck_assert_uint_eq(result.gpu, 1);

    setenv("FAKE_CUDA_DEVICE", "9", 1);
    const uniqd_array elsewhere = device_steps(PLAIN, SMALL);
    EXPECT(uniqd_unique_count(fixture.client, elsewhere, &result, &err), UNIQD_E_UNAVAILABLE,
           "GPU-51090000-..., which the daemon does not serve");
    uniqd_client *auto_client = connect_auto_without_stream();
    ck_assert_int_eq(expect_runs(auto_client, elsewhere), UNIQD_ON_CALLER);
    uniqd_close(auto_client);
    fixture_close(fixture);
}
END_TEST

struct refill_task {
    uniqd_array target;
    atomic_bool is_done;
};

static void *refill_repeatedly(void *context) {
    struct refill_task *task = context;
    for (int32_t value = 1; value <= 30; value++) {
        const uniqd_array same = uniqd_strided(UNIQD_VIEW(&value, 1), LARGE, 0);
        MUST(uniqd_copy(fixture.client, same, task->target, &err));
    }
    task->is_done = true;
    return NULL;
}

START_TEST(a_reader_sees_whole_jobs_on_every_kind_of_memory) {
    if (!open_with(_i % 2 ? TEST_UNIX : TRANSPORT_EMBEDDED, (struct test_daemon_options){0}))
        return;
    struct refill_task task = {.target = device_steps(_i / 2, LARGE)};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, refill_repeatedly, &task), 0);
    while (!task.is_done) {
        MUST(uniqd_unique_count(fixture.client, task.target, &result, &err));
        ck_assert_msg(result.count == 1 || result.count == LARGE / STEP, "it saw half a copy");
    }
    pthread_join(thread, NULL);
    fixture_close(fixture);
}
END_TEST

static void choose_gpus(struct path config, const char *text) {
    test_write_file(config.text, text, strlen(text));
}

START_TEST(a_call_outlasts_the_gpu_that_had_its_memory_open) {
    const struct path config = path_join(test_folder().text, "uniqd.conf");
    choose_gpus(config, "[daemon]\ngpus = 0\n");
    open_with(TEST_UNIX, (struct test_daemon_options){.arguments = {"--config", config.text}});
    uniqd_client *auto_client = connect_auto_without_stream();
    const uniqd_array steps = device_steps(PLAIN, SMALL);
    submit(auto_client, count_runs(steps)); /* so that it is never idle */
    ck_assert_int_ne(expect_runs(auto_client, steps), UNIQD_ON_CALLER);
    choose_gpus(config, "[daemon]\ngpus = none\n");
    kill(fixture.daemon->pid, SIGHUP);
    EVENTUALLY(test_daemon_logged(fixture.daemon, "gpu 0 is given up"));
    ck_assert_int_eq(expect_runs(auto_client, steps), UNIQD_ON_CALLER);
    uniqd_close(auto_client);
    fixture_close(fixture);
}
END_TEST

void add_ipc_tests(TCase *tcase, bool is_on_gpu) {
    tcase_add_loop_test(tcase, every_kind_of_memory_is_read_and_written_by_every_transport, 0,
                        ALL_TRANSPORTS);
    tcase_add_test(tcase, views_reach_the_last_byte_of_any_allocation);
    tcase_add_test(tcase, a_reallocated_address_gives_the_new_contents);
    tcase_add_test(tcase, a_call_waits_for_the_stream);
    tcase_add_test(tcase, any_thread_may_call);
    tcase_add_test(tcase, imports_end_when_forgotten_or_idle);
    tcase_add_test(tcase, a_large_import_ends_with_its_job);
    tcase_add_test(tcase, idle_imports_hold_64_mib_at_most);
    tcase_add_test(tcase, a_gpu_that_is_short_keeps_no_import);
    tcase_add_test(tcase, a_deadline_ends_the_wait_for_a_stream);
    tcase_add_test(tcase, two_clients_are_serialized_on_one_allocation);
    tcase_add_loop_test(tcase, a_reader_sees_whole_jobs_on_every_kind_of_memory, 0,
                        2 * memory_kinds(is_on_gpu));
    tcase_add_test(tcase, mistakes_are_refused);
    tcase_add_test(tcase, idle_imports_are_evicted_at_the_limit);
    tcase_add_test(tcase, device_arrays_are_put_and_outlast_the_daemon);
    tcase_add_test(tcase, a_killed_client_harms_nobody);
    tcase_add_test(tcase, another_user_exports_its_memory);
    if (is_on_gpu) {
        tcase_add_test(tcase, memory_freed_after_a_call_is_back_at_once);
        return;
    }
    tcase_add_loop_test(tcase, auto_does_without_a_stopped_daemon, 0, 2);
    tcase_add_test(tcase, an_import_is_reused);
    tcase_add_test(tcase, the_gpu_is_matched_by_uuid);
    tcase_add_test(tcase, a_call_outlasts_the_gpu_that_had_its_memory_open);
}
