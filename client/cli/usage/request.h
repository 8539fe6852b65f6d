/* What the command line asks for, and the table of options that it is read by. */
#pragma once

#include "client/cli/formats/opened.h"

enum option_id {
    OPTION_VALUE,
    OPTION_WHERE,
    OPTION_SAME,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_NANS,
    OPTION_BITWISE,
    OPTION_MIN_LENGTH,
    OPTION_ROWS,
    OPTION_OFFSETS,
    OPTION_ORDER,
    OPTION_COUNT,
    OPTION_COUNTS,
    OPTION_FIRST,
    OPTION_INVERSE,
    OPTION_CARRY,
    OPTION_TOP,
    OPTION_LIMIT,
    OPTION_OUTPUT,
    OPTION_STRIP_PREFIX,
    OPTION_PUBLIC,
    OPTION_DTYPE,
    OPTION_OFFSET,
    OPTION_HEADER,
    OPTION_SEPARATOR,
    OPTION_DECIMAL,
    OPTION_SKIP_LINES,
    OPTION_ADDRESS,
    OPTION_ON,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_END,
};

#define WITH(option) (UINT64_C(1) << OPTION_##option)
#define COMMON_OPTIONS (WITH(ADDRESS) | WITH(ON) | WITH(JSON) | WITH(HELP) | WITH(VERSION))
#define TABLE_OPTIONS (WITH(HEADER) | WITH(SEPARATOR) | WITH(DECIMAL) | WITH(SKIP_LINES))
#define READING_OPTIONS (WITH(DTYPE) | WITH(OFFSET) | TABLE_OPTIONS)

enum { MAX_INPUTS = 2 };

/* The arrays that a command may read: its operands, then those that options name. */
enum source { SOURCE_A, SOURCE_B, SOURCE_CARRY, SOURCE_OFFSETS, SOURCE_END };

/* Its strings are the program's arguments. */
struct request {
    const struct command *command; /* NULL only with --help or --version */
    const char *word;              /* the NAME or ID of a command that takes one */
    const char *inputs[MAX_INPUTS];
    const char *given[OPTION_END]; /* an option's text, "" for a flag, NULL if it is absent */
    uniqd_equality equality;
    enum order order;
    double rtol, atol;
    uint64_t min_length, row_axes, top, limit;
    uniqd_place on;
    struct read_options reading;
};

struct option_spec {
    const char *name, *alias;
    const char *argument; /* its name in the help; NULL for a flag */
    bool optional;        /* the argument can only follow an = */
    const char *help;
    uint64_t excludes; /* WITH() each option that contradicts it */
    uniqd_status (*parse)(const char *text, struct request *request, uniqd_error *err);
};

extern const struct option_spec option_specs[OPTION_END];

/* Refuses options that the command does not take, or that contradict each other. */
uniqd_status options_check(const struct request *request, uniqd_error *err);

/* And those that only a container's table has a use for. */
uniqd_status options_check_for_arrays(const struct request *request, uniqd_error *err);

/* The word, without the @ that it may have been given with. */
const char *request_name(const struct request *request);

bool request_has_rows(const struct request *request);

/* The argument that names that array; NULL if there is none. */
const char *request_source(const struct request *request, enum source source);

/* arguments ends with NULL. After a failure out->command is the command, if one was recognised. */
uniqd_status request_parse(char *const *arguments, struct request *out, uniqd_error *err);
