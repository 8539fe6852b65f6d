/* The table of options, and the parsed command line. */
#pragma once

#include "client/cli/formats/read_options.h"
#include "client/files/formats/container.h"

enum option_id {
    OPTION_VALUE,
    OPTION_WHERE,
    OPTION_IN,
    OPTION_NOT_IN,
    OPTION_INVERT,
    OPTION_SAME,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_NANS,
    OPTION_BITWISE,
    OPTION_MIN_LENGTH,
    OPTION_MIN_COUNT,
    OPTION_MIN_BINS,
    OPTION_UNSORTED,
    OPTION_ROWS,
    OPTION_OFFSETS,
    OPTION_WHOLE_ROWS,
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
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_IGNORE_TYPES,
    OPTION_IGNORE_MISSING,
    OPTION_SORT,
    OPTION_PUBLIC,
    OPTION_DTYPE,
    OPTION_OFFSET,
    OPTION_HEADER,
    OPTION_SEPARATOR,
    OPTION_DECIMAL,
    OPTION_DATE_FORMAT,
    OPTION_SKIP_LINES,
    OPTION_NO_QUOTES,
    OPTION_ENCODING,
    OPTION_ADDRESS,
    OPTION_ON,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_END,
};

#define WITH(option) (UINT64_C(1) << OPTION_##option)
#define COMMON_OPTIONS (WITH(ADDRESS) | WITH(ON) | WITH(JSON) | WITH(HELP) | WITH(VERSION))
#define TABLE_OPTIONS                                                                              \
    (WITH(HEADER) | WITH(SEPARATOR) | WITH(DECIMAL) | WITH(DATE_FORMAT) | WITH(SKIP_LINES) |       \
     WITH(NO_QUOTES) | WITH(ENCODING))
#define READING_OPTIONS (WITH(DTYPE) | WITH(OFFSET) | TABLE_OPTIONS)
#define MEMBER_OPTIONS (WITH(INCLUDE) | WITH(EXCLUDE) | WITH(SORT))
#define PAIRING_OPTIONS (WITH(STRIP_PREFIX) | WITH(IGNORE_TYPES) | WITH(IGNORE_MISSING))

enum { MAX_OPERANDS = 2, MAX_PATTERNS = 32 };

/* The arrays that a command may read: its operands, then those that options name. A set is B,
 * whichever way it is given. */
enum input_id { INPUT_A, INPUT_B, INPUT_CARRY, INPUT_OFFSETS, INPUT_END };

struct invocation;

/* One row of the table of commands. */
struct command {
    const char *name, *summary;
    uint64_t options;  /* WITH() each that it takes, beside COMMON_OPTIONS */
    const char *verbs; /* such as "add|revoke", if one of them comes first */
    const char *word;  /* "NAME" or "ID", if one comes before its arrays */
    unsigned input_count;
    bool reads_its_name;    /* as its array */
    bool lists_mask;        /* of the elements of A that are in B */
    bool offline;           /* reads only headers, and needs a client only for @NAME */
    bool keyed;             /* its plain output is lines of key and value, not one line of values */
    bool always_summarizes; /* into a pipe too */
    uniqd_status (*run)(struct invocation *call, uniqd_error *err);
    void (*summarize)(const struct invocation *call); /* prints the answer for a person */
    /* The same two for whole containers; NULL if it takes none. */
    uniqd_status (*run_members)(struct invocation *call, uniqd_error *err);
    void (*summarize_members)(const struct invocation *call);
    const char *sort_keys;   /* for --sort, between spaces */
    const char *details;     /* for its help */
    const char *examples[4]; /* arguments; the first is in the general help */
};

struct patterns {
    unsigned count;
    const char *items[MAX_PATTERNS];
};

/* Its strings are the program's arguments. */
struct cli_args {
    const struct command *command; /* NULL only with --help or --version */
    const char *verb;
    const char *word; /* the NAME or ID of a command that takes one */
    const char *inputs[MAX_OPERANDS];
    const char *given[OPTION_END]; /* an option's text, "" for a flag, NULL if it is absent */
    uniqd_equality equality;
    enum order order;
    double rtol, atol;
    uint64_t min_length, min_count, row_axes, top, limit;
    uniqd_place on;
    struct patterns included, excluded;
    struct read_options reading;
};

struct option_spec {
    const char *name, *alias;
    const char *argument; /* its name in the help; NULL for a flag */
    bool optional;        /* the argument can only follow an = */
    const char *help;
    uint64_t excludes; /* WITH() each option that contradicts it */
};

extern const struct option_spec option_specs[OPTION_END];

/* Notes that an option was given, and parses its value. */
uniqd_status option_set(struct cli_args *args, enum option_id option, const char *text,
                        uniqd_error *err);

/* Refuses options that the command does not take, or that contradict each other. */
uniqd_status options_check(const struct cli_args *args, uniqd_error *err);

/* And those that only a container's table has a use for. */
uniqd_status options_check_for_arrays(const struct cli_args *args, uniqd_error *err);

/* The word, without the @ that it may have been given with. */
const char *args_name(const struct cli_args *args);

/* Whether each row has an answer of its own. */
bool args_has_rows(const struct cli_args *args);
/* How many of an array's first axes number its rows; it may be more than there are. */
uint64_t args_row_axes(const struct cli_args *args, unsigned rank);
bool args_has_set(const struct cli_args *args);
/* Whether the elements that are not in the set match. */
bool args_inverts(const struct cli_args *args);

/* The argument that names that array; NULL if there is none. */
const char *args_source(const struct cli_args *args, enum input_id source);

/* The name of the first option of a set of WITH()s that was given; NULL if none was. */
const char *args_any_of(const struct cli_args *args, uint64_t options);
