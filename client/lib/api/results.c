/* Sizing a job's outputs before it runs, and merging the results of a job that ran in chunks. */
#include "client/lib/api/common.h"
#include "client/lib/memory/leaves.h"
#include "client/lib/memory/zip.h"
#include "kernels/passes/outcome.h"
#include "proto/model/rules.h"

/* Capacity that is never written costs the caller next to nothing, but counts against a quota in
 * the daemon. There a second run is cheap, unless the input must be sent again. */
#define BASE_OUTPUT_BYTES (16 * MIB)
enum { PER_INPUT_BYTE_IF_SENT = 1, PER_INPUT_BYTE = 5 };

/* A minimum is usually the number of bins itself. */
static uint64_t likely_bins(const uniqd_job *job, uint64_t otherwise) {
    const uint64_t bins = MAX(job->bins, job->min_length), rows = job_row_count(job);
    if (!bins) return MIN(otherwise, MAX_BINCOUNT_BINS);
    return job_check_bins(job, bins, NULL) == UNIQD_OK ? rows * bins : 0;
}

static bool is_resident(const uniqd_array *array) { return array->handle || array->named; }

uint64_t uniqd_output_capacity(const uniqd_client *client, const uniqd_job *job,
                               size_t element_bytes) {
    uniqd_job known;
    if (!client || !job || read_sized(&known, sizeof known, job, "uniqd_job", NULL)) return 0;
    job = &known;
    const uniqd_place on = job->on ? job->on : client->on;
    uint64_t ratio =
        on == UNIQD_ON_GPU || on == UNIQD_ON_CPU ? PER_INPUT_BYTE_IF_SENT : PER_INPUT_BYTE;
    FOR_EACH_ROLE_IN (role, job_roles(job)) {
        const uniqd_array *array = job_array(job, role);
        if (array->children && (array_is_zip(array) ? zip_validate(array, NULL)
                                                    : role_validate(job, role, NULL)) != UNIQD_OK)
            return 0;
    }
    if (job_has_leaf(job, job_roles(job), is_resident)) ratio = 0;
    const uint64_t bytes = BASE_OUTPUT_BYTES + ratio * array_bytes(&job->input);
    const uint64_t capacity = MIN(job->input.length, bytes / MAX(element_bytes, 1));
    const size_t width = element_size(&job->input);
    if (job->operation == UNIQD_OP_BINCOUNT) return likely_bins(job, capacity);
    if (job->whole_rows) return MIN(job_row_count(job), bytes / MAX(element_bytes, 1));
    if (job->operation != UNIQD_OP_DISTINCT || width > 2) return capacity;
    const uint64_t bit_patterns = job_row_count(job) << 8 * width;
    return MIN(capacity, bit_patterns);
}

/* Of a chunk from index start on. An index of the chunk's length means that there is none. */
static struct outcome outcome_of(const uniqd_result *result, uint64_t start, uint64_t length) {
    struct outcome outcome = {result->count, result->found ? start + result->index : NO_HIT,
                              no_errors()};
    if (result->max_abs_index < length)
        outcome.errors.absolute = (struct argmax){result->max_abs, start + result->max_abs_index};
    if (result->max_rel_index < length)
        outcome.errors.relative = (struct argmax){result->max_rel, start + result->max_rel_index};
    outcome.errors.nans = result->nans;
    outcome.errors.sums = sums_of_result(result);
    return outcome;
}

void uniqd_result_merge(uniqd_result *total, uint64_t total_length, const uniqd_result *next,
                        uint64_t next_length) {
    if (!total || !next) return;
    const struct outcome part = outcome_of(next, total_length, next_length);
    struct outcome whole = outcome_of(total, 0, total_length);
    outcome_merge(&whole, &part);
    total->count = whole.count;
    total->found = whole.first != NO_HIT;
    /* With no hit each is a length or, for whole_rows, the elements in the different rows. */
    total->index = total->found ? whole.first : total->index + next->index;
    total->equal = next->equal && (total->equal || !total_length);
    total->ran_on = next->ran_on;
    total->gpu = next->gpu;
    outcome_report_errors(&whole, total_length + next_length, total);
}
