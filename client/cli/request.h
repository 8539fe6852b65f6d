/* What the command line asks for, and the table of options that it is read by. */
#pragma once

#include "client/cli/array.h"
#include "client/cli/constant.h"

enum option_id {
    OPTION_VALUE,
    OPTION_WHERE,
    OPTION_NANS,
    OPTION_BITWISE,
    OPTION_ORDER,
    OPTION_COUNT,
    OPTION_LIMIT,
    OPTION_OUTPUT,
    OPTION_ADDRESS,
    OPTION_ON,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_END,
};

#define WITH(option) (UINT64_C(1) << OPTION_##option)
#define COMMON_OPTIONS (WITH(ADDRESS) | WITH(ON) | WITH(JSON) | WITH(HELP) | WITH(VERSION))

enum { MAX_INPUTS = 2 };

/* Its strings are the program's arguments. */
struct request {
    const struct command *command; /* NULL only with --help or --version */
    const char *inputs[MAX_INPUTS];
    const char *given[OPTION_END]; /* an option's text, "" for a flag, NULL if it is absent */
    struct condition condition;    /* of --value or --where */
    uniqd_equality equality;
    enum order order;
    uint64_t limit;
    uniqd_place on;
};

struct option_spec {
    const char *name, *alias;
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
    uint64_t excludes; /* WITH() each option that contradicts it */
    uniqd_status (*parse)(const char *text, struct request *request, uniqd_error *err);
};

extern const struct option_spec option_specs[OPTION_END];

/* Refuses options that the command does not take, or that contradict each other. */
uniqd_status options_check(const struct request *request, uniqd_error *err);

/* arguments ends with NULL. After a failure out->command is the command, if one was recognised. */
uniqd_status request_parse(char *const *arguments, struct request *out, uniqd_error *err);
