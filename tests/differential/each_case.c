#include "tests/differential/each_case.h"

#include "tests/differential/generate.h"

static uniqd_array new_each(uint64_t count) {
    return (uniqd_array){UNIQD_EACH, count, .children = test_alloc(count * sizeof(uniqd_array))};
}

void each_case_init(struct job_case *job_case, const uniqd_job *model, uniqd_operation operation,
                    uint64_t count) {
    *job_case = (struct job_case){.job = UNIQD_JOB(.operation = operation, .input = new_each(count),
                                                   .predicate = model->predicate,
                                                   .equality = model->equality, .rtol = model->rtol,
                                                   .atol = model->atol),
                                  .pieces = test_alloc(count * sizeof *job_case->pieces)};
    if (takes_two_arrays(operation)) job_case->job.other = new_each(count);
    job_case->in_parts = job_roles(&job_case->job);
    if (!model->predicate.parameter_count) return;
    job_case->parameter = *model->predicate.parameters;
    job_case->job.predicate.parameters = &job_case->parameter;
}

unsigned each_case_add_source(struct job_case *job_case, struct job_case *source) {
    const unsigned part = job_case->part_count;
    FOR_EACH_ROLE_IN (role, job_case->in_parts) {
        uniqd_array *array = job_field(&source->job, role);
        job_case->layouts[job_case_add_part(job_case, role, *array)] = source->layouts[role];
        array->data = NULL;
    }
    job_case_free(source);
    return part;
}

void each_case_cut(struct job_case *job_case, uint64_t array, struct piece piece, uint64_t length,
                   uint64_t other_length) {
    job_case->pieces[array] = piece;
    FOR_EACH_ROLE_IN (role, job_case->in_parts) {
        const uniqd_array *part = &job_case->parts[piece.part + (role == ROLE_OTHER)].array;
        ((uniqd_array *)job_array(&job_case->job, role)->children)[array] =
            dtype_array(dtype_of(part), (char *)part->data + piece.start * element_size(part),
                        role == ROLE_OTHER ? other_length : length);
    }
}

void each_case_add_results(struct job_case *job_case, struct rng *rng) {
    static const uniqd_record result_record = {.size = sizeof(uniqd_result)};
    const uint64_t count = job_case->job.input.length;
    job_case_add_array(job_case, ROLE_RESULTS, (struct test_dtype)RECORD(result),
                       count + (!count || rng_one_in(rng, 2)));
    choose_slot_guards(job_case, rng, ROLE_RESULTS);
}
