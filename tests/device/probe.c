#include "tests/device/probe.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FILL = 7, PADDING = -5, SPARE = 3, LONGEST_HOLD_US = 60000000 };

uniqd_client *client;

bool open_gpu(void) {
    if (!cuda_open(is_real)) return false;
    client = connect_with(OPTIONS(.address = "embedded"));
    return true;
}

struct probe probe_new(enum probe_kind kind, uint64_t length, void *stream) {
    static const uniqd_operation operations[] = {UNIQD_OP_COUNT, UNIQD_OP_UNIQUE, UNIQD_OP_UNIQUE,
                                                 UNIQD_OP_DISTINCT, UNIQD_OP_COUNT};
    uniqd_job job = UNIQD_JOB(.operation = operations[kind], .min_length = kind == PLANNED ? 2 : 0,
                              .input = uniqd_on_device(device_steps(PLAIN, length), stream));
    if (kind == EXPRESSION) job.predicate = uniqd_where("x % 2 == 1");
    if (job.operation != UNIQD_OP_COUNT)
        job.output = uniqd_on_device(device_steps(PLAIN, length / STEP + SPARE), stream);
    return (struct probe){kind, job, .count = device_alloc(PLAIN, sizeof(int64_t))};
}

void probe_free(const struct probe *probe) {
    CUDA(release(probe->job.input.data));
    if (probe->job.output.data) CUDA(release(probe->job.output.data));
    CUDA(release(probe->count));
}

void probe_fill(struct probe *probe) {
    const uniqd_array *input = &probe->job.input;
    CUDA(fill(input->data, FILL, input->length, input->stream));
    probe->is_filled = true;
}

static uint64_t right_count(const struct probe *probe) {
    const uint64_t length = probe->job.input.length;
    if (probe->job.output.type) return probe->is_filled ? 1 : length / STEP;
    return probe->is_filled ? length : probe->kind == EXPRESSION ? length / 2 : length - STEP;
}

uniqd_place probe_run(const struct probe *probe, uniqd_client *by) {
    uniqd_result result;
    MUST(uniqd_run(by, &probe->job, &result, &err));
    ck_assert_uint_eq(result.count, right_count(probe));
    return result.ran_on;
}

uniqd_status probe_enqueue(const struct probe *probe) {
    const uniqd_device_result result =
        UNIQD_DEVICE_RESULT(.count = probe->count, .fill_value = uniqd_int(PADDING));
    return uniqd_enqueue(client, &probe->job, &result, &err);
}

static void expect_output(const struct probe *probe, void *stream) {
    const uniqd_array host = to_host(uniqd_on_device(probe->job.output, stream));
    const int32_t *values = host.data;
    const uint64_t count = right_count(probe);
    for (uint64_t i = 0; i < host.length; i++) {
        const int32_t want = i >= count ? PADDING : probe->is_filled ? FILL : (int32_t)i;
        if (values[i] != want)
            ck_abort_msg("probe %d has %d at %zu, not %d", probe->kind, values[i], i, want);
    }
    free(host.data);
    CUDA(fill(probe->job.output.data, UINT32_MAX, host.length, stream));
}

void probe_expect(const struct probe *probe, void *stream) {
    uint64_t count;
    device_copy(&count, probe->count, sizeof count, stream);
    ck_assert_msg(count == right_count(probe), "probe %d counted %zd, not %zu", probe->kind, count,
                  right_count(probe));
    if (probe->job.output.type) expect_output(probe, stream);
    CUDA(fill_bytes(probe->count, UINT8_MAX, sizeof count, stream));
    CUDA(await(stream));
}

void probe_try(const struct probe *probe) {
    ck_assert_int_eq(probe_run(probe, client), UNIQD_ON_STREAM);
    MUST(probe_enqueue(probe));
    probe_expect(probe, probe->job.input.stream);
}

void *probe_capture(const struct probe *probe) {
    CUDA(begin_capture(probe->job.input.stream, CAPTURE_GLOBAL));
    MUST(probe_enqueue(probe));
    return capture_end(probe->job.input.stream);
}

void probe_replay(const struct probe *probe, void *graph, void *stream) {
    CUDA(replay(graph, stream));
    probe_expect(probe, stream);
}

static atomic_bool is_held, was_held_too_long;

static void wait_while_held(void *unused) {
    const uint64_t give_up = deadline_after(LONGEST_HOLD_US);
    while (is_held && now_us() < give_up) usleep(100);
    was_held_too_long = is_held;
}

void hold(void *stream) {
    is_held = true;
    CUDA(call_back(stream, wait_while_held, NULL));
}

void let_go(void) {
    ck_assert_msg(!was_held_too_long, "a call waited for a stream that was held");
    is_held = false;
}
