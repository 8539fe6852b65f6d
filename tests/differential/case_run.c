#include "tests/differential/case_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/model/children.h"
#include "proto/util/error.h"
#include "tests/differential/columns.h"
#include "tests/differential/describe.h"
#include "tests/support/harness.h"

bool results_agree(const uniqd_result *a, const uniqd_result *b) {
    return a->count == b->count && a->index == b->index && a->found == b->found &&
           a->equal == b->equal && a->max_abs == b->max_abs && a->max_rel == b->max_rel &&
           a->max_abs_index == b->max_abs_index && a->max_rel_index == b->max_rel_index &&
           a->nans == b->nans && statistics_agree(a, b);
}

/* The role whose results go to this one's memory. */
static enum role writer_of(const struct job_case *job_case, enum role role) {
    if (role == ROLE_INPUT && job_case->in_place & ROLE_BIT(OUTPUT)) return ROLE_OUTPUT;
    if (role == ROLE_CARRY && job_case->in_place & ROLE_BIT(CARRIED)) return ROLE_CARRIED;
    return role;
}

/* Gives the slot's share of the first elements of its role's array, or of one that is like it. */
static void copy_share(const struct job_case *job_case, unsigned slot, const uniqd_array *from,
                       uint64_t length, char *to) {
    const struct case_part *column = slot_part(job_case, slot);
    if (column) column_write(job_case, column, from, length, to);
    else memcpy(to, from->data, length * element_size(from));
}

static void list_columns(const struct case_run *run, enum role role, uniqd_array *out) {
    FOR_EACH_SLOT (slot, run->job_case)
        if (slot_role(run->job_case, slot) == role) *out++ = run->arrays[slot].view;
}

static void list_pieces(const struct case_run *run, enum role role, uniqd_array *out) {
    const uniqd_array *each = job_array(&run->job_case->job, role);
    for (uint64_t i = 0; i < each->length; i++) {
        const struct piece piece = run->job_case->pieces[i];
        const uniqd_array part = run->arrays[ROLE_COUNT + piece.part + (role == ROLE_OTHER)].view;
        out[i] = uniqd_subarray(part, piece.start, each->children[i].length);
    }
}

uniqd_status case_run_place(struct case_run *run, uniqd_error *err) {
    const struct job_case *job_case = run->job_case;
    const bool is_each = job_is_each(&job_case->job);
    FOR_EACH_SLOT (slot, job_case) {
        const uniqd_array *array = slot_array(job_case, slot);
        const enum role role = slot_role(job_case, slot);
        if (role_is_written(role)) memset(array->data, UNTOUCHED_BYTE, array_bytes(array));
        else if (slot_part(job_case, slot) && !is_each)
            copy_share(job_case, slot, job_array(&job_case->job, role),
                       job_array(&job_case->job, role)->length, array->data);
        TRY(guarded_array_place(run->client, array, &job_case->layouts[slot], &run->arrays[slot],
                                err));
    }
    FOR_EACH_ROLE_IN (role, job_case->in_parts) {
        const uint64_t most = is_each ? job_case->job.input.length : MAX_PARTS;
        if (!run->children[role]) run->children[role] = test_alloc(most * sizeof(uniqd_array));
        (is_each ? list_pieces : list_columns)(run, role, run->children[role]);
    }
    return UNIQD_OK;
}

static uniqd_status check_refusal(const struct job_case *job_case, uniqd_error *err) {
    for (size_t i = 0; i < COUNT_OF(job_case->refusal); i++)
        if (job_case->refusal[i] && !strstr(err->message, job_case->refusal[i])) {
            printf("  the refusal should mention %s\n", job_case->refusal[i]);
            return UNIQD_E_INVALID;
        }
    return UNIQD_OK;
}

uniqd_job case_run_job(const struct case_run *run) {
    const struct job_case *job_case = run->job_case;
    uniqd_job job = job_case->job;
    FOR_EACH_ROLE_IN (role, job_roles(&job) & ~job_case->in_place) {
        uniqd_array *array = job_field(&job, role);
        if (!run->children[role]) *array = run->arrays[role].view;
        else
            *array = (uniqd_array){array->type, array->length, .record = array->record,
                                   .children = run->children[role]};
        *job_field(&job, writer_of(job_case, role)) = *array;
    }
    return job;
}

void case_run_predict(struct case_run *run) {
    const uniqd_job *job = &run->job_case->job;
    if (*run->job_case->refusal) run->want = (struct reference_answer){.status = UNIQD_E_INVALID};
    else run->want = job_is_each(job) ? reference_run_each(job) : reference_run(job);
}

static bool is_well_placed(const uniqd_job *job, uniqd_place ran_on) {
    if (job->input.stream || job->on == UNIQD_ON_STREAM) return ran_on == UNIQD_ON_STREAM;
    /* A copy is made by whichever device it touches, and auto may choose any. */
    const bool is_forced = job->on != UNIQD_ON_AUTO && job->operation != UNIQD_OP_COPY;
    return is_forced ? ran_on == job->on : ran_on != UNIQD_ON_AUTO;
}

uniqd_status case_run_compare_answer(const struct case_run *run, uniqd_status status,
                                     const uniqd_result *got, uniqd_error *err) {
    const struct job_case *job_case = run->job_case;
    const struct reference_answer *want = &run->want;
    if (!status_has_result(status))
        return status == want->status ? check_refusal(job_case, err) : status;
    const uniqd_job job = case_run_job(run);
    if (status == want->status && results_agree(got, &want->result) &&
        is_well_placed(&job, got->ran_on))
        return UNIQD_OK;
    print_answer("got ", &job_case->job, status, got);
    print_answer("want", &job_case->job, want->status, &want->result);
    return error_set(err, UNIQD_E_INVALID, "the result is wrong");
}

/* Turns the slot's image into what it should now hold. got supplies what is unspecified. */
static void update_image(const struct case_run *run, unsigned slot, const char *got) {
    const enum role role = slot_role(run->job_case, slot), writer = writer_of(run->job_case, role);
    if (!role_is_written(writer) || !status_has_result(run->want.status)) return;
    const struct guarded_array *placed = &run->arrays[slot];
    char *want = placed->image + placed->start;
    if (writer != role) memcpy(want, got + placed->start, array_bytes(&placed->view));
    copy_share(run->job_case, slot, job_array(&run->job_case->job, writer),
               run->want.written[writer], want);
}

/* They need not have the reference's bits, so those that agree with it go into the image. */
static uniqd_status accept_results(const struct case_run *run, const char *got, uniqd_error *err) {
    const uniqd_job *job = &run->job_case->job;
    const struct guarded_array *placed = &run->arrays[ROLE_RESULTS];
    for (uint32_t i = 0; i < run->want.written[ROLE_RESULTS]; i++) {
        const uniqd_result *want = (const uniqd_result *)job->results.data + i;
        const uint64_t at = placed->start + i * sizeof *want;
        uniqd_result result;
        memcpy(&result, got + at, sizeof result);
        memcpy(placed->image + at, &result, offsetof(uniqd_result, reserved));
        if (results_agree(&result, want)) continue;
        const uniqd_job one = job_for_child(job, i);
        const struct piece piece = run->job_case->pieces[i];
        print_answer("got ", &one, UNIQD_OK, &result);
        print_answer("want", &one, UNIQD_OK, want);
        return error_set(err, UNIQD_E_INVALID,
                         "the result is wrong for array %u: %" PRIu64 " of part %u from %" PRIu64,
                         i, one.input.length, piece.part, piece.start);
    }
    return UNIQD_OK;
}

static uniqd_status report_difference(const struct case_run *run, unsigned slot, char *got,
                                      uniqd_error *err) {
    const struct guarded_array *placed = &run->arrays[slot];
    uint64_t first = 0, last = 0, wrong = 0;
    for (uint64_t i = 0; i < placed->whole.length; i++) {
        if (got[i] == placed->image[i]) continue;
        if (!wrong++) first = i;
        last = i;
    }
    const struct test_dtype dtype = dtype_of(&placed->view);
    const uint64_t size = dtype_size(dtype), lead = placed->start % size;
    const uint64_t length = (placed->whole.length - lead) / size;
    const uniqd_array got_elements = dtype_array(dtype, got + lead, length);
    const uniqd_array want_elements = dtype_array(dtype, placed->image + lead, length);
    print_elements("got ", &got_elements, (MAX(first, lead) - lead) / size);
    print_elements("want", &want_elements, (MAX(first, lead) - lead) / size);
    return error_set(err, UNIQD_E_INVALID,
                     "%s has %" PRIu64 " wrong bytes, from byte %" PRId64 " to %" PRId64
                     "; the count is %" PRIu64,
                     slot_name(run->job_case, slot).text, wrong, (int64_t)(first - placed->start),
                     (int64_t)(last - placed->start), run->want.result.count);
}

/* Inputs, guards and an output's unused capacity must all be as they were. */
static uniqd_status compare_memory(const struct case_run *run, unsigned slot, uniqd_error *err) {
    const struct guarded_array *placed = &run->arrays[slot];
    char *got = test_alloc(placed->whole.length);
    uniqd_status status = storage_read(run->client, placed->whole, got, err);
    if (status == UNIQD_OK) update_image(run, slot, got);
    if (status == UNIQD_OK && slot == ROLE_RESULTS) status = accept_results(run, got, err);
    if (status == UNIQD_OK && memcmp(got, placed->image, placed->whole.length) != 0)
        status = report_difference(run, slot, got, err);
    free(got);
    return status;
}

/* Last to first, so that no wait for the job's own stream hides that another does not follow it. */
uniqd_status case_run_compare_memory(const struct case_run *run, uniqd_error *err) {
    for (enum role role = ROLE_COUNT; role-- > 0;)
        for (unsigned slot = ROLE_COUNT + run->job_case->part_count; slot-- > 0;)
            if (slot_role(run->job_case, slot) == role && run->arrays[slot].image)
                TRY(compare_memory(run, slot, err));
    return UNIQD_OK;
}

bool case_run_end(struct case_run *run, uniqd_status status, uniqd_error *err) {
    bool passed = status == UNIQD_OK;
    FOR_EACH_SLOT (slot, run->job_case)
        passed &=
            guarded_array_release(run->client, &run->arrays[slot], passed ? err : NULL) == UNIQD_OK;
    FOR_EACH_ROLE (role) free(run->children[role]);
    if (passed) return true;
    print_case(run->job_case, run->client);
    printf("FAILED %s: %s\n\n", run->job_case->name, err->message);
    return false;
}
