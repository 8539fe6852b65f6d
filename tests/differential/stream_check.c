#include "tests/differential/stream_check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/error.h"
#include "tests/differential/check.h"
#include "tests/differential/columns.h"
#include "tests/differential/describe.h"
#include "tests/differential/reference.h"
#include "tests/differential/reference_padding.h"
#include "tests/differential/replay_inputs.h"
#include "tests/differential/values.h"
#include "tests/support/checked_allocator.h"

enum { SIDE_STREAMS = 3, REPLAYS = 3, LATE_US = 300, STALE_BYTE = 0xee };

struct stream_checker {
    uniqd_client *client;
    enum call_style style;
    struct rng rng;
    void *side_streams[SIDE_STREAMS];
    uniqd_result *result; /* on the device */
    uniqd_array load;     /* zeros, in a stream of their own */
};

/* One case while it runs. */
struct stream_run {
    struct stream_checker *checker;
    struct job_case *job_case;
    struct case_run run;
    void *stream; /* of its first device array */
    bool is_late, has_load, has_allocator;
    struct checked_allocator allocator;
    uniqd_device_result options;
    unsigned replay;
};

/* The checker */

static void free_load(const struct stream_checker *checker) {
    CUDA(await(checker->load.stream));
    if (checker->load.data) device_free(POOLED, checker->load.data, checker->load.length);
}

void stream_checker_set_load(struct stream_checker *checker, size_t bytes) {
    free_load(checker);
    checker->load.data = device_alloc(POOLED, bytes);
    checker->load.length = bytes;
    CUDA(fill_bytes(checker->load.data, 0, bytes, checker->load.stream));
}

struct stream_checker *stream_checker_open(uniqd_client *client, enum call_style style) {
    struct stream_checker *checker = test_alloc(sizeof *checker);
    *checker = (struct stream_checker){
        client, style, rng_for(UINT64_MAX - style),
        .result = device_alloc(PLAIN, sizeof *checker->result),
        .load = uniqd_on_device(uniqd_view(UNIQD_U8, NULL, 0), stream_open())};
    for (size_t i = 0; i < SIDE_STREAMS; i++) checker->side_streams[i] = stream_open();
    stream_checker_set_load(checker, KIB);
    return checker;
}

void stream_checker_close(struct stream_checker *checker) {
    CUDA(await_context());
    free_load(checker);
    device_free(PLAIN, checker->result, sizeof *checker->result);
    CUDA(close_stream(checker->load.stream));
    for (size_t i = 0; i < SIDE_STREAMS; i++) CUDA(close_stream(checker->side_streams[i]));
    free(checker);
}

/* Drawing the circumstances */

static bool is_refused(const struct job_case *job_case) {
    return job_case->refusal[0] && !job_case->job.offsets.type;
}

static void cut_to_one_length(uniqd_array *a, uniqd_array *b) {
    a->length = b->length = MIN(a->length, b->length);
}

static void make_enqueueable(struct job_case *job_case) {
    uniqd_job *job = &job_case->job;
    job_case->in_place = 0;
    if (!job->other.type || is_refused(job_case)) return;
    cut_to_one_length(&job->input, &job->other);
    if (job_is_each(job))
        for (uint64_t i = 0; i < job->input.length; i++)
            cut_to_one_length((uniqd_array *)job->input.children + i,
                              (uniqd_array *)job->other.children + i);
    else
        for (struct case_part *part = job_case->parts;
             part < job_case->parts + job_case->part_count; part++)
            part->array.length = column_length(job_case, part);
}

/* Some array must be on the device, and for a copy all. */
static void keep_on_device(struct job_case *job_case) {
    bool has_device = false;
    FOR_EACH_SLOT (slot, job_case) {
        if (job_case->job.operation == UNIQD_OP_COPY) job_case->layouts[slot].storage = IN_DEVICE;
        has_device |= job_case->layouts[slot].storage == IN_DEVICE;
    }
    if (!has_device) job_case->layouts[next_slot(job_case, 0)].storage = IN_DEVICE;
}

static void *any_stream(struct stream_checker *checker) {
    void *side = RNG_PICK(&checker->rng, checker->side_streams);
    void *legacy = checker->style == REPLAYED ? side : LEGACY_STREAM;
    void *none = checker->style == BLOCKING ? UNIQD_NO_STREAM : side;
    void *const streams[] = {side, side, side, side, side, legacy, PER_THREAD_STREAM, none};
    return RNG_PICK(&checker->rng, streams);
}

static void draw_layouts(struct stream_run *state) {
    static const enum memory_kind kinds[] = {PLAIN, PLAIN, PLAIN, PLAIN, PLAIN, POOLED, POOLED};
    struct stream_checker *checker = state->checker;
    struct rng *rng = &checker->rng;
    void *common = any_stream(checker);
    const bool has_one_stream = rng_one_in(rng, 2), is_mapped = rng_one_in(rng, 12);
    const bool is_skewed = checker->style == BLOCKING && rng_one_in(rng, 16);
    enum role first = ROLE_COUNT;
    FOR_EACH_SLOT (slot, state->job_case) {
        struct array_layout *layout = &state->job_case->layouts[slot];
        if (layout->storage != IN_DEVICE) continue;
        layout->memory_kind = is_mapped ? MAPPED : RNG_PICK(rng, kinds);
        layout->stream = has_one_stream ? common : any_stream(checker);
        if (slot_role(state->job_case, slot) < first) {
            first = slot_role(state->job_case, slot);
            state->stream = layout->stream;
        }
        if (rng_one_in(rng, 3)) layout->after.length = 0; /* so that a sanitizer sees an overrun */
        const uniqd_array *array = slot_array(state->job_case, slot);
        if (is_skewed && !array->record)
            layout->spacing.skew = (unsigned)rng_below(rng, element_size(array));
    }
}

static uniqd_scalar any_fill_value(struct rng *rng, const uniqd_array *output) {
    if (!output->type || rng_one_in(rng, 4)) return (uniqd_scalar){0};
    if (output->record) return uniqd_int(0);
    const uniqd_type type = type_part(output->type);
    const long double value = reference_value(type, rng_one_in(rng, 2) ? special_element(rng, type)
                                                                       : random_element(rng, type));
    if (type_kind(type) == KIND_FLOAT) return uniqd_real(isnan(value) ? -0.1 : (double)value);
    return value < 0 ? uniqd_int((int64_t)value) : uniqd_uint((uint64_t)value);
}

static void draw_options(struct stream_run *state) {
    struct rng *rng = &state->checker->rng;
    const uniqd_job *job = &state->job_case->job;
    /* Unpadded, a nullable output is unspecified past the count. */
    const bool skips_padding = rng_one_in(rng, 4) && !array_has_flags(&job->output);
    state->options = UNIQD_DEVICE_RESULT(.skips_padding = skips_padding);
    state->options.fill_value = any_fill_value(rng, &job->output);
    state->options.carried_fill_value = any_fill_value(rng, &job->carried);
    const bool wants_all = !rng_one_in(rng, 4);
#define DRAW(field)                                                                                \
    if (wants_all || rng_one_in(rng, 2))                                                           \
        state->options.field = (void *)&state->checker->result->field;
    RESULT_FIELDS(DRAW)
}

/* Setting them up */

static void *stream_of(const struct stream_run *state, unsigned slot) {
    void *stream = state->run.arrays[slot].whole.stream;
    return stream == UNIQD_NO_STREAM ? NULL : stream;
}

/* Each array holds stale bytes until its own stream, after a delay, has put the data back. */
static void make_data_late(const struct stream_run *state) {
    void *saved[MAX_SLOTS] = {0};
    FOR_EACH_SLOT (slot, state->job_case) {
        const uniqd_array *whole = &state->run.arrays[slot].whole;
        if (!whole->length || !stream_of(state, slot)) continue;
        CUDA(alloc_pooled(&saved[slot], whole->length, whole->stream));
        CUDA(copy(saved[slot], whole->data, whole->length, whole->stream));
        CUDA(fill_bytes(whole->data, STALE_BYTE, whole->length, whole->stream));
        CUDA(await(whole->stream));
    }
    FOR_EACH_SLOT (slot, state->job_case) {
        const uniqd_array *whole = &state->run.arrays[slot].whole;
        if (!whole->length || !stream_of(state, slot)) continue;
        stream_delay(whole->stream, LATE_US);
        CUDA(copy(whole->data, saved[slot], whole->length, whole->stream));
        CUDA(release_pooled(saved[slot], whole->stream));
    }
}

/* Compactions that become ready to start when the job does. */
static void start_load(const struct stream_run *state, void *stream) {
    const uniqd_array load = state->checker->load;
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = uniqd_subarray(load, 16, UINT64_MAX),
                  .output = uniqd_subarray(load, 0, 16));
    if (stream != UNIQD_NO_STREAM) stream_order(stream, load.stream);
    for (int i = 0; i < 3; i++) MUST(uniqd_enqueue(state->checker->client, &job, NULL, &err));
}

static void predict(struct stream_run *state) {
    case_run_predict(&state->run);
    if (state->checker->style == BLOCKING || is_refused(state->job_case)) return;
    reference_pad(&state->job_case->job, &state->options, &state->run.want);
    CUDA(fill_bytes(state->checker->result, UNTOUCHED_BYTE, sizeof(uniqd_result), NULL));
    CUDA(await(NULL));
}

static uniqd_job job_of(struct stream_run *state) {
    uniqd_job job = case_run_job(&state->run);
    void *stream = state->stream == UNIQD_NO_STREAM ? NULL : state->stream;
    if (state->has_allocator) job.allocator = checked_allocator_init(&state->allocator, stream);
    return job;
}

/* Running and comparing */

/* It is read in the stream of the last array, which must follow the job's. */
static uniqd_status compare_device_result(const struct stream_run *state, uniqd_error *err) {
    void *stream = NULL;
    FOR_EACH_SLOT (slot, state->job_case)
        if (stream_of(state, slot)) stream = stream_of(state, slot);
    uniqd_result found, untouched, got = state->run.want.result;
    device_copy(&found, state->checker->result, sizeof found, stream);
    memset(&untouched, UNTOUCHED_BYTE, sizeof untouched);
#define TAKE(field)                                                                                \
    if (state->options.field) {                                                                    \
        got.field = found.field;                                                                   \
        memset(&found.field, UNTOUCHED_BYTE, sizeof found.field);                                  \
    }
    RESULT_FIELDS(TAKE)
    if (memcmp((char *)&found, (char *)&untouched, sizeof found) != 0)
        return error_set(err, UNIQD_E_INVALID, "more of the result was written than was asked for");
    got.ran_on = UNIQD_ON_STREAM;
    TRY(case_run_compare_answer(&state->run, UNIQD_OK, &got, err));
    return case_run_compare_memory(&state->run, err);
}

static uniqd_status run_once(struct stream_run *state, uniqd_error *err) {
    predict(state);
    if (state->is_late) make_data_late(state);
    if (state->has_load) start_load(state, state->stream);
    const uniqd_job job = job_of(state);
    if (state->checker->style == BLOCKING) return run_and_compare(&state->run, &job, err);
    const uniqd_status status = uniqd_enqueue(state->run.client, &job, &state->options, err);
    if (status == UNIQD_OK) return compare_device_result(state, err);
    TRY(case_run_compare_answer(&state->run, status, NULL, err));
    return case_run_compare_memory(&state->run, err);
}

/* The arrays' other streams join the capture before the job, and leave it after. */
static uniqd_status capture(struct stream_run *state, void **graph, uniqd_error *err) {
    const uniqd_job job = job_of(state);
    CUDA(begin_capture(state->stream, CAPTURE_GLOBAL));
    FOR_EACH_SLOT (slot, state->job_case)
        if (stream_of(state, slot) != state->stream)
            stream_order(state->stream, stream_of(state, slot));
    const uniqd_status status = uniqd_enqueue(state->run.client, &job, &state->options, err);
    FOR_EACH_SLOT (slot, state->job_case)
        if (stream_of(state, slot) != state->stream)
            stream_order(stream_of(state, slot), state->stream);
    *graph = capture_end(state->stream);
    return status;
}

static uniqd_status replay(struct stream_run *state, void *graph, uniqd_error *err) {
    if (state->replay++) change_inputs(state->job_case, &state->checker->rng);
    TRY(case_run_place(&state->run, err));
    predict(state);
    void *stream = any_stream(state->checker);
    if (state->has_load) {
        stream_delay(stream, LATE_US);
        start_load(state, stream);
    }
    CUDA(replay(graph, stream));
    CUDA(await(stream));
    return compare_device_result(state, err);
}

static uniqd_status run_in_graph(struct stream_run *state, uniqd_error *err) {
    void *graph;
    uniqd_status status = capture(state, &graph, err);
    while (status == UNIQD_OK && state->replay < REPLAYS) status = replay(state, graph, err);
    CUDA(close_executable(graph));
    return status;
}

static void print_circumstances(const struct stream_run *state) {
    printf("  late %d, load %d, own allocator %d, skips_padding %d, fills %Lg and %Lg, replay %u\n",
           state->is_late, state->has_load, state->has_allocator, state->options.skips_padding,
           scalar_value(state->options.fill_value), scalar_value(state->options.carried_fill_value),
           state->replay);
}

/* After a kernel's fault no call works, so the test ends there. */
static void print_running_case(const void *context) {
    const struct stream_run *state = context;
    print_circumstances(state);
    print_case(state->job_case, state->run.client);
}

bool stream_case_check(struct stream_checker *checker, struct job_case *job_case) {
    struct stream_run state = {checker, job_case, .run = {job_case, .client = checker->client}};
    state.is_late = rng_one_in(&checker->rng, 4);
    state.has_load = rng_one_in(&checker->rng, state.is_late ? 2 : 8);
    state.has_allocator = rng_one_in(&checker->rng, 2);
    if (checker->style != BLOCKING) make_enqueueable(job_case);
    keep_on_device(job_case);
    draw_layouts(&state);
    draw_options(&state);

    cuda_on_failure(print_running_case, &state);
    uniqd_error err;
    uniqd_status status = case_run_place(&state.run, &err);
    const bool is_captured = checker->style == REPLAYED && !is_refused(job_case);
    if (status == UNIQD_OK) status = (is_captured ? run_in_graph : run_once)(&state, &err);
    const char *misuse = checked_allocator_misuse(&state.allocator);
    if (status == UNIQD_OK && misuse) status = error_set(&err, UNIQD_E_INVALID, "%s", misuse);
    if (status != UNIQD_OK) print_circumstances(&state);
    CUDA(await_context());
    cuda_on_failure(NULL, NULL);
    return case_run_end(&state.run, status, &err);
}
