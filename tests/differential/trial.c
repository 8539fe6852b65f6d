#include "tests/differential/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"
#include "proto/names.h"
#include "tests/differential/place.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/support/harness.h"

enum { UNTOUCHED_BYTE = 0xa5, SHOWN_AROUND = 4 };

/* One trial on its way through a client. */
struct run {
    const struct trial *trial;
    uniqd_client *client;
    struct placed arrays[ROLE_COUNT];
    struct answer want;
};

const char *storage_name(enum storage storage) {
    static const char *const names[] = {"host", "shared", "resident on the CPU",
                                        "resident on a GPU"};
    return names[storage];
}

void trial_add_array(struct trial *trial, enum role role, uniqd_type type, uint64_t length) {
    *job_slot(&trial->job, role) = uniqd_view(type, test_alloc(length * type_size(type)), length);
}

void trial_free(struct trial *trial) {
    FOR_EACH_ROLE (role) free(job_slot(&trial->job, role)->data);
}

bool results_agree(const uniqd_result *a, const uniqd_result *b) {
    return a->count == b->count && a->index == b->index && a->found == b->found &&
           a->equal == b->equal;
}

static bool has_own_memory(const struct trial *trial, enum role role) {
    return job_array(&trial->job, role) && !(trial->in_place && role == ROLE_OUTPUT);
}

static void print_trial(const struct trial *trial, uniqd_client *client) {
    const uniqd_job *job = &trial->job;
    printf("  %s%s of %s, equality %d, predicate %s, on %s, through %s\n",
           operation_name(job->operation), trial->in_place ? " in place" : "",
           type_name(job->input.type), job->equality, describe_predicate(job->predicate).text,
           place_name(job->on), uniqd_address(client));
    FOR_EACH_ROLE (role) {
        if (!has_own_memory(trial, role)) continue;
        const struct layout *layout = &trial->layouts[role];
        printf("  %s: %" PRIu64 " elements, %s, after %" PRIu64 " guards of %#" PRIx64
               " and before %" PRIu64 " of %#" PRIx64 "\n",
               role_name(role), job_array(job, role)->length, storage_name(layout->storage),
               layout->before.length, layout->before.bits, layout->after.length,
               layout->after.bits);
    }
}

static void print_elements(const char *label, const uniqd_array *array, uint64_t around) {
    printf("  %s:", label);
    const uint64_t end = MIN(around + SHOWN_AROUND + 1, array->length);
    for (uint64_t i = around - MIN(around, SHOWN_AROUND); i < end; i++)
        printf(i == around ? " [%" PRIx64 "]" : " %" PRIx64,
               element_get(array->data, type_size(array->type), i));
    printf("\n");
}

static void print_answer(const char *label, const uniqd_job *job, uniqd_status status,
                         const uniqd_result *result) {
    printf("  %s: %s, count %" PRIu64 ", index %" PRIu64 ", found %d, equal %d, on %s\n", label,
           status_name(status), result->count, result->index, result->found, result->equal,
           place_name(result->ran_on));
    if (!result->found) return;
    print_elements("  input there", &job->input, result->index);
    if (job->other.type) print_elements("  other there", &job->other, result->index);
}

static uniqd_status place_arrays(struct run *run, uniqd_error *err) {
    FOR_EACH_ROLE (role) {
        if (!has_own_memory(run->trial, role)) continue;
        const uniqd_array *array = job_array(&run->trial->job, role);
        if (role_is_written(role)) memset(array->data, UNTOUCHED_BYTE, array_bytes(array));
        TRY(place(run->client, array, &run->trial->layouts[role], &run->arrays[role], err));
    }
    return UNIQD_OK;
}

static uniqd_status compare_results(const struct run *run, uniqd_error *err) {
    uniqd_job job = run->trial->job;
    FOR_EACH_ROLE (role) *job_slot(&job, role) = run->arrays[role].view;
    if (run->trial->in_place) job.output = job.input;

    uniqd_result got = {0};
    const uniqd_status status = uniqd_run(run->client, &job, &got, err);
    if (!status_has_result(status)) return status;
    const struct answer *want = &run->want;
    /* A copy is made by whichever device it touches. */
    const bool well_placed = got.ran_on == want->result.ran_on || job.operation == UNIQD_OP_COPY;
    if (status == want->status && results_agree(&got, &want->result) && well_placed)
        return UNIQD_OK;
    print_answer("got ", &run->trial->job, status, &got);
    print_answer("want", &run->trial->job, want->status, &want->result);
    return error_set(err, UNIQD_E_INVALID, "the result is wrong");
}

/* Turns the array's image into what it should now hold. got supplies what is unspecified. */
static void update_image(const struct run *run, enum role role, const char *got) {
    const struct trial *trial = run->trial;
    const enum role writer = trial->in_place && role == ROLE_INPUT ? ROLE_OUTPUT : role;
    const uniqd_array *array = job_array(&trial->job, writer);
    const size_t width = type_size(array->type);
    const uint64_t start = trial->layouts[role].before.length * width;
    char *want = run->arrays[role].image + start;
    if (writer != role) memcpy(want, got + start, array_bytes(array));
    memcpy(want, array->data, run->want.written[writer] * width);
}

static uniqd_status report_difference(const struct run *run, enum role role, const uniqd_array *got,
                                      uniqd_error *err) {
    const uniqd_array want = uniqd_view(got->type, run->arrays[role].image, got->length);
    const size_t width = type_size(got->type);
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t wrong = 0;
    for (uint64_t i = 0; i < got->length; i++) {
        if (element_get(got->data, width, i) == element_get(want.data, width, i)) continue;
        if (!wrong++) first = i;
        last = i;
    }
    print_elements("got ", got, first);
    print_elements("want", &want, first);
    const uint64_t start = run->trial->layouts[role].before.length;
    return error_set(err, UNIQD_E_INVALID,
                     "%s has %" PRIu64 " wrong elements, from index %" PRId64 " to %" PRId64
                     "; the count is %" PRIu64,
                     role_name(role), wrong, (int64_t)(first - start), (int64_t)(last - start),
                     run->want.result.count);
}

/* Inputs, guards and an output's spare room must all be as they were. */
static uniqd_status compare_memory(const struct run *run, enum role role, uniqd_error *err) {
    const struct placed *placed = &run->arrays[role];
    const uint64_t bytes = array_bytes(&placed->whole);
    const uniqd_array got = uniqd_view(placed->whole.type, test_alloc(bytes), placed->whole.length);
    uniqd_status status = storage_read(run->client, placed->whole, got.data, err);
    if (status == UNIQD_OK) {
        update_image(run, role, got.data);
        if (memcmp(got.data, placed->image, bytes) != 0)
            status = report_difference(run, role, &got, err);
    }
    free(got.data);
    return status;
}

static uniqd_status run_and_compare(struct run *run, uniqd_error *err) {
    TRY(place_arrays(run, err));
    run->want = reference_run(&run->trial->job);
    run->want.result.ran_on = run->trial->must_run_on;
    TRY(compare_results(run, err));
    FOR_EACH_ROLE (role)
        if (has_own_memory(run->trial, role)) TRY(compare_memory(run, role, err));
    return UNIQD_OK;
}

bool trial_check(const struct trial *trial, uniqd_client *client) {
    struct run run = {.trial = trial, .client = client};
    uniqd_error err;
    bool passed = run_and_compare(&run, &err) == UNIQD_OK;
    FOR_EACH_ROLE (role)
        passed &= placed_release(client, &run.arrays[role], passed ? &err : NULL) == UNIQD_OK;
    if (passed) return true;
    print_trial(trial, client);
    printf("FAILED %s: %s\n\n", trial->name, err.message);
    return false;
}
