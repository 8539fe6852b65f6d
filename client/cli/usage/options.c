/* Every option: its spelling, its help, what it excludes and how its text is read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/constant.h"
#include "client/cli/formats/raw.h"
#include "client/cli/output/output.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_status refuse(enum option_id option, const char *takes, const char *text,
                           uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "%s takes %s, not '%s'", option_specs[option].name,
                     takes, text_shortened(text).text);
}

static uniqd_status read_tolerance(enum option_id option, const char *text, double *out,
                                   uniqd_error *err) {
    char *end;
    *out = strtod(text, &end);
    if (end != text && !*end && isfinite(*out) && *out >= 0) return UNIQD_OK;
    return refuse(option, "a finite number from 0 up, such as 1e-5", text, err);
}

static uniqd_status parse_rtol(const char *text, struct request *request, uniqd_error *err) {
    return read_tolerance(OPTION_RTOL, text, &request->rtol, err);
}

static uniqd_status parse_atol(const char *text, struct request *request, uniqd_error *err) {
    return read_tolerance(OPTION_ATOL, text, &request->atol, err);
}

static uniqd_status parse_nans(const char *text, struct request *request, uniqd_error *err) {
    if (strcmp(text, "equal") == 0) request->equality = UNIQD_NANS_EQUAL;
    else if (strcmp(text, "unequal") == 0) request->equality = UNIQD_NANS_UNEQUAL;
    else return refuse(OPTION_NANS, "equal or unequal", text, err);
    return UNIQD_OK;
}

static uniqd_status parse_bitwise(const char *text, struct request *request, uniqd_error *err) {
    request->equality = UNIQD_BITWISE;
    return UNIQD_OK;
}

static uniqd_status parse_order(const char *text, struct request *request, uniqd_error *err) {
    if (strcasecmp(text, "C") == 0) request->order = ORDER_C;
    else if (strcasecmp(text, "F") == 0) request->order = ORDER_F;
    else return refuse(OPTION_ORDER, "C or F", text, err);
    return UNIQD_OK;
}

static uniqd_status read_whole(enum option_id option, const char *text, bool may_be_zero,
                               uint64_t *out, uniqd_error *err) {
    *out = strtoull(text, NULL, 10); /* saturates, and no array is that long */
    if (text_is_digits(text) && (*out || may_be_zero)) return UNIQD_OK;
    return refuse(option, may_be_zero ? "a whole number from 0 up" : "a whole number from 1 up",
                  text, err);
}

static uniqd_status parse_min_length(const char *text, struct request *request, uniqd_error *err) {
    return read_whole(OPTION_MIN_LENGTH, text, true, &request->min_length, err);
}

static uniqd_status parse_rows(const char *text, struct request *request, uniqd_error *err) {
    return *text ? read_whole(OPTION_ROWS, text, true, &request->row_axes, err) : UNIQD_OK;
}

static uniqd_status parse_top(const char *text, struct request *request, uniqd_error *err) {
    return read_whole(OPTION_TOP, text, false, &request->top, err);
}

static uniqd_status parse_limit(const char *text, struct request *request, uniqd_error *err) {
    return read_whole(OPTION_LIMIT, text, true, &request->limit, err);
}

static uniqd_status parse_output(const char *text, struct request *request, uniqd_error *err) {
    return output_check_name(text, err);
}

static uniqd_status parse_dtype(const char *text, struct request *request, uniqd_error *err) {
    request->reading.dtype = text;
    if (strcmp(text, "text") == 0 || strcmp(text, "datetime") == 0 ||
        raw_parse_dtype(text, &(struct field){0}))
        return UNIQD_OK;
    return refuse(OPTION_DTYPE, "a type such as u8, i32, bf16, f64, '>f4', text or datetime", text,
                  err);
}

static uniqd_status parse_offset(const char *text, struct request *request, uniqd_error *err) {
    request->reading.offset = text;
    return read_whole(OPTION_OFFSET, text, true, &(uint64_t){0}, err);
}

static uniqd_status parse_header(const char *text, struct request *request, uniqd_error *err) {
    if (strcmp(text, "yes") == 0) request->reading.table.header = HEADER_PRESENT;
    else if (strcmp(text, "no") == 0) request->reading.table.header = HEADER_ABSENT;
    else return refuse(OPTION_HEADER, "yes or no", text, err);
    return UNIQD_OK;
}

/* One of some characters, as itself or by its name. */
static char mark_named(const char *text, const char *marks) {
    static const char *const names[][2] = {{",", "comma"}, {";", "semicolon"}, {"\t", "tab"},
                                           {"\t", "\\t"},  {" ", "space"},     {".", "point"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strchr(marks, *names[i][0]) &&
            (strcmp(text, names[i][0]) == 0 || strcmp(text, names[i][1]) == 0))
            return *names[i][0];
    return 0;
}

static uniqd_status parse_separator(const char *text, struct request *request, uniqd_error *err) {
    request->reading.table.separator = mark_named(text, ",;\t ");
    if (request->reading.table.separator) return UNIQD_OK;
    return refuse(OPTION_SEPARATOR, "comma, semicolon, tab or space", text, err);
}

static uniqd_status parse_decimal(const char *text, struct request *request, uniqd_error *err) {
    request->reading.table.decimal = mark_named(text, ".,");
    return request->reading.table.decimal ? UNIQD_OK
                                          : refuse(OPTION_DECIMAL, "point or comma", text, err);
}

static uniqd_status parse_skip_lines(const char *text, struct request *request, uniqd_error *err) {
    return read_whole(OPTION_SKIP_LINES, text, true, &request->reading.table.skipped_lines, err);
}

static uniqd_status parse_address(const char *text, struct request *request, uniqd_error *err) {
    return *text ? UNIQD_OK : refuse(OPTION_ADDRESS, "a URL or embedded", text, err);
}

static uniqd_status parse_on(const char *text, struct request *request, uniqd_error *err) {
    if (place_from_name(text, &request->on)) return UNIQD_OK;
    return refuse(OPTION_ON, "auto, gpu, cpu or caller", text, err);
}

const struct option_spec option_specs[OPTION_END] = {
    [OPTION_VALUE] = {"--value", .argument = "V",
                      .help = "elements equal to V: a number, nan, true, a date or text",
                      .excludes = WITH(WHERE)},
    [OPTION_WHERE] = {"--where", .argument = "EXPR",
                      .help = "elements x that pass EXPR: 'x % 2 == 0 and x > 10'",
                      .excludes = WITH(NANS)},
    [OPTION_SAME] = {"--same", .argument = "EXPR",
                     .help = "when a and b are the same: 'a // 10 == b // 10'",
                     .excludes = WITH(RTOL) | WITH(ATOL) | WITH(NANS) | WITH(BITWISE)},
    [OPTION_RTOL] = {"--rtol", .argument = "R", .help = "the same if |a - b| <= T + R * |b|",
                     .excludes = WITH(BITWISE), .parse = parse_rtol},
    [OPTION_ATOL] = {"--atol", .argument = "T", .help = "the T of that; either is 0 by default",
                     .excludes = WITH(BITWISE), .parse = parse_atol},
    [OPTION_NANS] = {"--nans", .argument = "equal|unequal",
                     .help = "whether a NaN is the same as a NaN", .parse = parse_nans},
    [OPTION_BITWISE] = {"--bitwise", .help = "compare bits, so that -0.0 is not 0.0",
                        .excludes = WITH(NANS), .parse = parse_bitwise},
    [OPTION_MIN_LENGTH] = {"--min-length", .argument = "N", .help = "leave out shorter runs",
                           .parse = parse_min_length},
    [OPTION_ROWS] = {"--rows", .argument = "K", .optional = true,
                     .help = "answer for each index of the first K axes (all but the last)",
                     .excludes = WITH(OFFSETS), .parse = parse_rows},
    [OPTION_OFFSETS] = {"--offsets", .argument = "FILE",
                        .help = "answer for each row between these indices, from 0 to the length"},
    [OPTION_ORDER] = {"--order", .argument = "C|F",
                      .help = "flatten with the last (C, default) or first axis fastest",
                      .parse = parse_order},
    [OPTION_COUNT] = {"--count", .help = "give the number alone",
                      .excludes =
                          WITH(COUNTS) | WITH(FIRST) | WITH(INVERSE) | WITH(CARRY) | WITH(TOP)},
    [OPTION_COUNTS] = {"--counts", .help = "add each run's length, or each value's frequency"},
    [OPTION_FIRST] = {"--first", "--indices", .help = "add the index at which each was found"},
    [OPTION_INVERSE] = {"--inverse", .help = "add each element's place among the values",
                        .excludes = WITH(TOP)},
    [OPTION_CARRY] = {"--carry", .argument = "B", .help = "add B's elements from the kept places"},
    [OPTION_TOP] = {"--top", .argument = "N",
                    .help = "keep the N longest runs or commonest values, with counts",
                    .parse = parse_top},
    [OPTION_LIMIT] = {"--limit", .argument = "N", .help = "list at most N", .parse = parse_limit},
    [OPTION_OUTPUT] = {"-o", "--output", "FILE",
                       .help = "save instead of listing: one array as .npy, several as .npz",
                       .parse = parse_output},
    [OPTION_STRIP_PREFIX] = {"--strip-prefix", .argument = "P1,P2",
                             .help = "take a prefix off members' names: module."},
    [OPTION_PUBLIC] = {"--public", .help = "let every user read it, as @USER/NAME"},
    [OPTION_DTYPE] = {"--dtype", .argument = "TYPE",
                      .help = "of a raw file or a column: i32, '>f4', text, datetime",
                      .parse = parse_dtype},
    [OPTION_OFFSET] = {"--offset", .argument = "BYTES", .help = "skip a raw file's header",
                       .parse = parse_offset},
    [OPTION_HEADER] = {"--header", .argument = "yes|no",
                       .help = "whether a table's first line has names", .parse = parse_header},
    [OPTION_SEPARATOR] = {"--separator", .argument = "comma|semicolon|tab|space",
                          .help = "between a table's cells", .parse = parse_separator},
    [OPTION_DECIMAL] = {"--decimal", .argument = "point|comma", .help = "in a table's numbers",
                        .parse = parse_decimal},
    [OPTION_SKIP_LINES] = {"--skip-lines", .argument = "N", .help = "above a table's header",
                           .parse = parse_skip_lines},
    [OPTION_ADDRESS] = {"--address", .argument = "URL|embedded",
                        .help = "the daemon: unix://PATH, ipc://PATH or tcp://HOST:PORT",
                        .parse = parse_address},
    [OPTION_ON] = {"--on", .argument = "auto|gpu|cpu|caller", .help = "where the job must run",
                   .parse = parse_on},
    [OPTION_JSON] = {"--json", .help = "answer with one JSON object"},
    [OPTION_HELP] = {"-h", "--help", .help = "show help, for one command or for all"},
    [OPTION_VERSION] = {"--version", .help = "show the version"},
};

static uniqd_status refuse_both(enum option_id one, enum option_id other, uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "%s contradicts %s; give one of them",
                     option_specs[one].name, option_specs[other].name);
}

static uniqd_status check_option(const struct request *request, enum option_id option,
                                 uniqd_error *err) {
    const struct option_spec *spec = &option_specs[option];
    if (!((request->command->options | COMMON_OPTIONS) >> option & 1))
        return error_set(err, UNIQD_E_INVALID, "%s does not take %s", request->command->name,
                         spec->name);
    for (enum option_id other = 0; other < OPTION_END; other++)
        if (request->given[other] && spec->excludes >> other & 1)
            return refuse_both(option, other, err);
    return UNIQD_OK;
}

/* Where elements are tested one by one, --nans only says what --value makes of a NaN. */
static uniqd_status check_nans(const struct request *request, uniqd_error *err) {
    if (!request->given[OPTION_NANS] || !(request->command->options & WITH(VALUE))) return UNIQD_OK;
    const char *value = request->given[OPTION_VALUE];
    if (!value)
        return error_set(err, UNIQD_E_INVALID, "%s takes --nans only with --value",
                         request->command->name);
    if (constant_is_nan(value) && request->equality == UNIQD_NANS_UNEQUAL)
        return error_set(err, UNIQD_E_INVALID,
                         "--nans unequal contradicts --value nan, which looks for NaNs");
    return UNIQD_OK;
}

/* An answer that is one number becomes a list only with rows. */
static uniqd_status check_listing(const struct request *request, enum option_id option,
                                  uniqd_error *err) {
    if (!request->given[option] || request_has_rows(request)) return UNIQD_OK;
    if (request->given[OPTION_COUNT]) return refuse_both(OPTION_COUNT, option, err);
    if (request->command->options & WITH(FIRST) || request->command->reads_its_name)
        return UNIQD_OK;
    if (!(request->command->options & WITH(ROWS)))
        return error_set(err, UNIQD_E_INVALID, "%s takes %s only for a container",
                         request->command->name, option_specs[option].name);
    return error_set(err, UNIQD_E_INVALID, "%s takes %s only with --rows or --offsets",
                     request->command->name, option_specs[option].name);
}

bool request_has_rows(const struct request *request) {
    return request->given[OPTION_ROWS] || request->given[OPTION_OFFSETS];
}

uniqd_status options_check(const struct request *request, uniqd_error *err) {
    for (enum option_id option = 0; option < OPTION_END; option++)
        if (request->given[option]) TRY(check_option(request, option, err));
    if (request->given[OPTION_ROWS] && request->order == ORDER_F)
        return error_set(
            err, UNIQD_E_INVALID,
            "--rows contradicts --order F, in which a row's elements are not together");
    TRY(check_listing(request, OPTION_OUTPUT, err));
    return check_nans(request, err);
}

uniqd_status options_check_for_arrays(const struct request *request, uniqd_error *err) {
    return check_listing(request, OPTION_LIMIT, err);
}
