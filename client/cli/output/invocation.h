/* The state of one run of a command: its arguments, its inputs and its answer. */
#pragma once

#include "client/cli/output/answer.h"
#include "client/cli/output/element.h"
#include "client/cli/usage/options.h"

struct invocation {
    struct cli_args args;
    enum style style;
    uniqd_client *client;
    struct invocation *parent; /* the command on whole containers, if this is for one member */
    struct array inputs[INPUT_END];
    struct array keys; /* that a job takes in place of A, if they have a layout */
    struct container containers[INPUT_END]; /* that the inputs are from, if any */
    bool has_containers;                    /* the operands are whole ones, and inputs is unused */

    uniqd_predicate predicate; /* from --value */
    bool seeks_nan;
    char *expression;   /* from --where or --same, as the library is to read it */
    bool is_other_kind; /* the predicate was refused for not suiting the element type */

    uniqd_result result;   /* of the job, if the command ran one */
    bool shapes_differ;    /* so that no job could pair all elements */
    uint64_t whole_rows;   /* how many rows distinct took as values */
    bool lists_table_rows; /* which are the elements of A */
    bool sorts_listed;     /* distinct runs unsorted; see sorting.h */
    uint64_t nans;         /* among the non-zero elements that were counted */
    struct {
        uint64_t asked, with_hits, elements;
        uint64_t unanswered; /* that were left out, though they could have changed the answer */
        uniqd_error cause;   /* for the first of those, or for there being no pair */
        uint64_t paired, retyped; /* the latter differ in their types, and could be compared */
        uniqd_result total;       /* of the pairs of numbers */
    } members;
    uniqd_listing names;
    uniqd_job_listing jobs;
    uniqd_report report;
    uint64_t round_trip_us;
    struct answer answer;
};

/* That its inputs are from, also if it is for one member. */
static inline const struct container *call_containers(const struct invocation *call) {
    return call->parent ? call->parent->containers : call->containers;
}

/* Whether either operand is from a table. */
static inline bool call_reads_table(const struct invocation *call) {
    const struct container *sources = call_containers(call);
    for (unsigned side = 0; side < MAX_OPERANDS; side++)
        if (sources[side].format && sources[side].format->is_table) return true;
    return false;
}
