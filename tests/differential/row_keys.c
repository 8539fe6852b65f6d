#include "tests/differential/row_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/differential/aux_outputs.h"
#include "tests/differential/reference_job.h"

enum { MOST_CHANGES = 3 };

uint64_t add_whole_rows(struct job_case *job_case, struct rng *rng, const struct case_spec *spec) {
    uniqd_job *job = &job_case->job;
    const uint64_t usual = spec->whole_row_length, rows = spec->length / usual;
    job->whole_rows = true;
    if (spec->rows == FIXED_ROWS) {
        job->row_length = usual;
        return rows * usual;
    }
    job_case_add_array(job_case, ROLE_OFFSETS, any_index_dtype(rng), rows + 1);
    const uint64_t lengths[] = {usual, usual, usual - 1, usual + 1, 0, rng_below(rng, 2 * usual)};
    const bool has_any_length = rng_one_in(rng, 4);
    uint64_t edge = 0;
    for (uint64_t row = 1; row <= rows; row++) {
        edge += has_any_length ? rng_below(rng, 2 * usual + 1) : RNG_PICK(rng, lengths);
        element_set(job->offsets.data, element_size(&job->offsets), row, edge);
    }
    return edge;
}

/* Each time an entry may come as another that is the same, such as the other zero. */
static void put_entry(const uniqd_array *input, uint64_t index, struct rng *rng,
                      const struct value_pool *pool, unsigned entry) {
    const size_t size = element_size(input);
    element_copy((char *)input->data + index * size,
                 pool->a[choose(rng, &pool->same[entry], entry)], size);
}

/* All rows start as the same sequence, and a row's key decides a few changes to it. */
void fill_whole_rows(struct job_case *job_case, struct rng *rng, const struct value_pool *pool) {
    const uniqd_job *job = &job_case->job;
    const uint64_t rows = job_row_count(job), seed = rng_next(rng);
    const uint64_t key_counts[] = {1, 3, 20, rows / 4 + 1, rows, UINT64_MAX};
    const uint64_t keys = RNG_PICK(rng, key_counts);
    const bool is_constant = rng_one_in(rng, 4);
    snprintf(job_case->name, sizeof job_case->name, "%s, in rows of up to %" PRIu64 " keys",
             pool->name, keys);
    for (uint64_t row = 0; row < rows; row++) {
        const uint64_t start = reference_row_edge(job, row);
        const uint64_t length = reference_row_edge(job, row + 1) - start;
        for (uint64_t i = 0; i < length; i++)
            put_entry(&job->input, start + i, rng, pool,
                      choose(&(struct rng){seed + (is_constant ? 0 : i)}, &pool->matched, 0));
        struct rng key = {seed ^ rng_below(rng, keys)};
        for (uint64_t left = length ? rng_below(&key, MOST_CHANGES + 1) : 0; left; left--) {
            const uint64_t places[] = {0, length - 1, rng_below(&key, length)};
            const uint64_t place = RNG_PICK(&key, places);
            put_entry(&job->input, start + place, rng, pool, choose(&key, &pool->all, 0));
        }
    }
}
