#include "client/cli/commands/windows.h"

#include "client/cli/progress.h"
#include "proto/model/job.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define WINDOW_BYTES (256 * MIB)

static bool looks_at_neighbours(const uniqd_job *job) {
    return job->operation == UNIQD_OP_UNIQUE_COUNT || job->operation == UNIQD_OP_ADJACENT_FIND;
}

static bool stops_at_a_hit(const uniqd_job *job) {
    return job->operation == UNIQD_OP_FIND || job->operation == UNIQD_OP_MISMATCH ||
           job->operation == UNIQD_OP_ADJACENT_FIND;
}

/* In elements; 0 if the job cannot be cut, or the daemon has all of it already. */
static uint64_t window_length(const uniqd_job *job) {
    if (job_roles(job) & ~(ROLE_BIT(INPUT) | ROLE_BIT(OTHER)) || job_has_rows(job) ||
        job->operation == UNIQD_OP_DISTINCT || job->min_length > 1)
        return 0;
    if (job->input.named && (!job->other.type || job->other.named)) return 0;
    return WINDOW_BYTES / MAX(uniqd_element_size(job->input), uniqd_element_size(job->other));
}

static void keep_larger(double *largest, uint64_t *index, double error, uint64_t at,
                        bool is_first) {
    if (!is_first && error <= *largest) return;
    *largest = error;
    *index = at;
}

static void merge(uniqd_result *total, const uniqd_result *part, uint64_t start,
                  uint64_t part_length, uint64_t length) {
    total->count += part->count;
    total->nans += part->nans;
    total->equal = part->equal && (total->equal || !start);
    total->ran_on = part->ran_on;
    total->gpu = part->gpu;
    if (part->found && !total->found) total->index = start + part->index;
    total->found |= part->found;
    if (part->max_abs_index < part_length)
        keep_larger(&total->max_abs, &total->max_abs_index, part->max_abs,
                    start + part->max_abs_index, total->max_abs_index == length);
    if (part->max_rel_index < part_length)
        keep_larger(&total->max_rel, &total->max_rel_index, part->max_rel,
                    start + part->max_rel_index, total->max_rel_index == length);
}

uniqd_status windows_run(uniqd_client *client, const uniqd_job *job, const char *name,
                         uniqd_result *out, uniqd_error *err) {
    const uint64_t window = window_length(job), overlap = looks_at_neighbours(job);
    const uint64_t length =
        job->other.type ? MIN(job->input.length, job->other.length) : job->input.length;
    progress_begin("scanning", name, window ? length : 0);
    if (!window || length <= window) return uniqd_run(client, job, out, err);

    *out = (uniqd_result){.index = length, .max_abs_index = length, .max_rel_index = length};
    for (uint64_t start = 0; start < length && !(out->found && stops_at_a_hit(job));
         start += window) {
        /* The last reaches one past the shorter array, so that a prefix mismatches there. */
        const uint64_t reach = length - start <= window ? length - start + 1 : window + overlap;
        uniqd_job part = *job;
        part.input = uniqd_subarray(job->input, start, reach);
        if (job->other.type) part.other = uniqd_subarray(job->other, start, reach);
        uniqd_result result;
        TRY(uniqd_run(client, &part, &result, err));
        if (start && job->operation == UNIQD_OP_UNIQUE_COUNT) result.count--; /* counted before */
        merge(out, &result, start, part.input.length, length);
        progress_add(window);
    }
    return UNIQD_OK;
}
