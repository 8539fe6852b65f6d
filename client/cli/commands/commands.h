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

    uniqd_result result; /* of the job, if the command ran one */
    bool shapes_differ;  /* so that no job could pair all elements */
    uniqd_report report;
    uint64_t round_trip_us;
    struct answer answer;
};

struct command {
    const char *name, *summary;
    uint64_t options; /* WITH() each that it takes, beside COMMON_OPTIONS */
    unsigned input_count;
    bool offline; /* needs no client */
    bool keyed;   /* its plain output is lines of key and value, not one line of values */
    uniqd_status (*run)(struct invocation *call, uniqd_error *err);
    void (*tell)(const struct invocation *call); /* the answer in sentences */
    const char *details;                         /* for its help */
    const char *examples[3];                     /* arguments; the first is in the general help */
};

/* Ends with a row that has no name. */
extern const struct command commands[];
