#include "tests/differential/describe.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/model/names.h"
#include "tests/differential/values.h"

enum { SHOWN_AROUND = 4, SHOWN_MEMBERS = 13 };

const char *storage_name(enum storage storage) {
    static const char *const names[] = {"host", "shared", "resident on the CPU",
                                        "resident on a GPU", "device"};
    return names[storage];
}

struct slot_name slot_name(const struct job_case *job_case, unsigned slot) {
    struct slot_name name;
    const char *role = role_name(slot_role(job_case, slot));
    if (slot < ROLE_COUNT) snprintf(name.text, sizeof name.text, "%s", role);
    else snprintf(name.text, sizeof name.text, "part %u, of %s", slot - ROLE_COUNT, role);
    return name;
}

static void print_array(const struct job_case *job_case, unsigned slot) {
    const uniqd_array *array = slot_array(job_case, slot);
    const struct array_layout *layout = &job_case->layouts[slot];
    printf("  %s: %" PRIu64 " of %s (%zu bytes), ", slot_name(job_case, slot).text, array->length,
           type_name(array->type), element_size(array));
    if (next_slot(job_case, slot) != slot) {
        puts(job_case->in_place >> slot_role(job_case, slot) & 1 ? "in place" : "in parts");
        return;
    }
    printf("%s, stride %" PRId64 ", skew %u, between %" PRIu64 " and %" PRIu64 " guards\n",
           storage_name(layout->storage), layout->spacing.stride, layout->spacing.skew,
           layout->before.length, layout->after.length);
    if (layout->storage == IN_DEVICE)
        printf("    memory of kind %d, in stream %p\n", layout->memory_kind, layout->stream);
}

void print_case(const struct job_case *job_case, uniqd_client *client) {
    const uniqd_job *job = &job_case->job;
    printf("  %s on %s through %s, equality %d, rtol %a, atol %a, min_length %" PRIu64
           ", row_length %" PRIu64 "\n",
           operation_name(job->operation), place_name(job->on), uniqd_address(client),
           job->equality, job->rtol, job->atol, job->min_length, job->row_length);
    if (job->unsorted || job->min_count || job->invert || job->whole_rows)
        printf("  unsorted %d, min_count %" PRIu64 ", invert %d, whole_rows %d\n", job->unsorted,
               job->min_count, job->invert, job->whole_rows);
    if (job->predicate.text)
        printf("  %s, where $0 is %" PRId64 "\n", job->predicate.text, job_case->parameter.as.i);
    if (job->predicate.comparison) printf("  %s\n", describe_predicate(job->predicate).text);
    for (unsigned slot = 0; slot < ROLE_COUNT + job_case->part_count; slot++)
        if (slot_array(job_case, slot)) print_array(job_case, slot);
}

void print_elements(const char *label, const uniqd_array *array, uint64_t around) {
    struct flat_dtype flat;
    flat_dtype_init(&flat, dtype_of(array));
    printf("  %s:", label);
    const uint64_t end = MIN(around + SHOWN_AROUND + 1, array->length);
    for (uint64_t i = around - MIN(around, SHOWN_AROUND); i < end; i++) {
        printf(i == around ? " [" : " ");
        for (unsigned m = 0; m < MIN(flat.count, SHOWN_MEMBERS); m++)
            printf(m ? ",%" PRIx64 : "%" PRIx64,
                   member_get((char *)array->data + i * flat.size, flat.members[m]));
        if (i == around) printf("]");
    }
    printf("\n");
}

static void print_inputs(const char *label, const uniqd_job *job, uint64_t index) {
    if (job_is_each(job)) return;
    printf("    at %s:\n", label);
    print_elements("    input", &job->input, index);
    if (job->other.type) print_elements("    other", &job->other, index);
}

void print_answer(const char *label, const uniqd_job *job, uniqd_status status,
                  const uniqd_result *result) {
    printf("  %s: %s, count %" PRIu64 ", index %" PRIu64 ", found %d, equal %d, on %s\n", label,
           status_name(status), result->count, result->index, result->found, result->equal,
           place_name(result->ran_on));
    if (result->found) print_inputs("the index", job, result->index);
    if (job->operation != UNIQD_OP_DIFF) return;
    printf("    max_abs %a at %" PRIu64 ", max_rel %a at %" PRIu64 ", nans %" PRIu64 "\n",
           result->max_abs, result->max_abs_index, result->max_rel, result->max_rel_index,
           result->nans);
    printf("    finite %" PRIu64 ", mean_abs %.9g, rmse %.9g, rel_l2 %.9g, cosine %.9g, "
           "rms %.9g and %.9g, max_ulps %" PRIu64 "\n",
           result->finite, result->mean_abs, result->rmse, result->rel_l2, result->cosine,
           result->input_rms, result->other_rms, result->max_ulps);
    print_inputs("max_abs", job, result->max_abs_index);
    print_inputs("max_rel", job, result->max_rel_index);
}
