/* The table of commands, and the state that one run of a command works on. */
#pragma once

#include "client/cli/output/answer.h"
#include "client/cli/output/element.h"
#include "client/cli/usage/request.h"

struct invocation {
    struct request request;
    enum style style;
    uniqd_client *client;
    struct array inputs[SOURCE_END];
    struct container containers[SOURCE_END]; /* that the inputs are from, if any */
    bool has_containers;                     /* the operands are whole ones, and inputs is unused */
    bool is_for_member;                      /* it gives one line of another's table */

    uniqd_predicate test; /* from --value */
    bool seeks_nan;
    char *expression;   /* from --where or --same, as the library is to read it */
    bool is_other_kind; /* the test was refused for asking about another kind of element */

    uniqd_result result; /* of the job, if the command ran one */
    bool shapes_differ;  /* so that no job could pair all elements */
    uint64_t nans;       /* among the non-zero elements that were counted */
    struct {
        uint64_t asked, with_hits, elements;
        uint64_t unanswered; /* that were left out, though they could have changed the answer */
        uniqd_error cause;   /* for the first of those */
    } members;
    uniqd_listing names;
    uniqd_job_listing jobs;
    uniqd_report report;
    uint64_t round_trip_us;
    struct answer answer;
};

struct command {
    const char *name, *summary;
    uint64_t options; /* WITH() each that it takes, beside COMMON_OPTIONS */
    const char *word; /* "NAME" or "ID", if one comes before its arrays */
    unsigned input_count;
    bool reads_its_name; /* as its array */
    bool offline;        /* reads only headers, and needs a client only for @NAME */
    bool keyed;          /* its plain output is lines of key and value, not one line of values */
    bool always_tells;   /* into a pipe too */
    uniqd_status (*run)(struct invocation *call, uniqd_error *err);
    void (*tell)(const struct invocation *call); /* the answer in sentences */
    /* The same two for whole containers; NULL if it takes none. */
    uniqd_status (*run_members)(struct invocation *call, uniqd_error *err);
    void (*tell_members)(const struct invocation *call);
    const char *details;     /* for its help */
    const char *examples[4]; /* arguments; the first is in the general help */
};

/* Ends with a row that has no name. */
extern const struct command commands[];
