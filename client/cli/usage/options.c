#include "client/cli/usage/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/arrays/constant.h"
#include "client/cli/formats/input.h"
#include "client/cli/formats/raw.h"
#include "client/cli/formats/save.h"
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

static uniqd_status read_whole(enum option_id option, const char *text, bool may_be_zero,
                               uint64_t *out, uniqd_error *err) {
    *out = strtoull(text, NULL, 10); /* saturates, and no array is that long */
    if (text_is_digits(text) && (*out || may_be_zero)) return UNIQD_OK;
    return refuse(option, may_be_zero ? "a whole number from 0 up" : "a whole number from 1 up",
                  text, err);
}

/* A character that is given by its name; any other text stays. */
static const char *mark_named(const char *text) {
    static const char *const names[][2] = {
        {",", "comma"}, {";", "semicolon"},        {"\t", "tab"},         {"\t", "\\t"},
        {".", "point"}, {RUNS_OF_BLANKS, "space"}, {NO_SEPARATOR, "none"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(text, names[i][1]) == 0) return names[i][0];
    return text;
}

static uniqd_status read_separator(const char *text, const char **out, uniqd_error *err) {
    const char *mark = *out = mark_named(text);
    const bool is_one = mbstowcs(NULL, mark, 0) <= 1 && strlen(mark) <= MAX_SEPARATOR_BYTES;
    if (*text && is_one && !strpbrk(mark, "\"\r\n")) return UNIQD_OK;
    return refuse(OPTION_SEPARATOR, "one character, tab, space or none", text, err);
}

static uniqd_type column_type_named(const char *text) {
    struct field field;
    if (strcmp(text, "text") == 0) return UNIQD_TEXT;
    if (strcmp(text, "datetime") == 0) return UNIQD_TIME;
    if (!raw_parse_dtype(text, &field) || type_is_complex(field.type)) return UNIQD_NO_TYPE;
    if (field_is_time(&field)) return field_is_date(&field) ? UNIQD_TIME : UNIQD_NO_TYPE;
    const bool is_narrow = type_kind(field.type) == KIND_FLOAT && field.bytes < sizeof(float);
    return is_narrow ? UNIQD_NO_TYPE : field.type;
}

static uniqd_status add_named_type(struct table_options *table, struct named_type given,
                                   uniqd_error *err) {
    for (const struct named_type *old = table->named; old < table->named + table->named_count;
         old++)
        if (old->type != given.type && old->name_bytes == given.name_bytes &&
            memcmp(old->name, given.name, given.name_bytes) == 0)
            return error_set(
                err, UNIQD_E_INVALID, "--dtype gives two types for %s",
                cell_quoted((struct cell){given.name, given.name + given.name_bytes}).text);
    if (table->named_count == MAX_NAMED_TYPES)
        return error_set(err, UNIQD_E_LIMIT, "--dtype can name at most %d columns",
                         MAX_NAMED_TYPES);
    table->named[table->named_count++] = given;
    return UNIQD_OK;
}

/* TYPE, or COLUMN=TYPE. NumPy's types may start with = for their byte order. */
static uniqd_status read_dtype(const char *text, struct read_options *reading, uniqd_error *err) {
    struct table_options *table = &reading->table;
    const char *equals = strrchr(text, '=');
    if (equals && equals != text) {
        const uniqd_type type = column_type_named(equals + 1);
        if (!type) return refuse(OPTION_DTYPE, "for a column " COLUMN_TYPES, equals + 1, err);
        return add_named_type(table, (struct named_type){text, (size_t)(equals - text), type}, err);
    }
    if (reading->dtype && strcmp(reading->dtype, text) != 0)
        return error_set(err, UNIQD_E_INVALID, "--dtype is given twice, with different values");
    reading->dtype = text;
    table->type = column_type_named(text);
    if (table->type || raw_parse_dtype(text, &(struct field){0})) return UNIQD_OK;
    return refuse(OPTION_DTYPE, "a type such as u8, i32, bf16, f64, '>f4', text or datetime", text,
                  err);
}

static uniqd_status add_pattern(enum option_id option, const char *text, struct patterns *to,
                                uniqd_error *err) {
    if (to->count == MAX_PATTERNS)
        return error_set(err, UNIQD_E_LIMIT, "%s can be given at most %d times",
                         option_specs[option].name, MAX_PATTERNS);
    to->items[to->count++] = text;
    return UNIQD_OK;
}

uniqd_status option_set(struct cli_args *args, enum option_id option, const char *text,
                        uniqd_error *err) {
    const bool repeats =
        option == OPTION_INCLUDE || option == OPTION_EXCLUDE || option == OPTION_DTYPE;
    if (!repeats && args->given[option] && strcmp(args->given[option], text) != 0)
        return error_set(err, UNIQD_E_INVALID, "%s is given twice, with different values",
                         option_specs[option].name);
    args->given[option] = text;
    struct table_options *table = &args->reading.table;
    switch (option) {
    case OPTION_RTOL: return read_tolerance(option, text, &args->rtol, err);
    case OPTION_ATOL: return read_tolerance(option, text, &args->atol, err);
    case OPTION_MIN_BINS:
    case OPTION_MIN_LENGTH: return read_whole(option, text, true, &args->min_length, err);
    case OPTION_MIN_COUNT: return read_whole(option, text, true, &args->min_count, err);
    case OPTION_TOP: return read_whole(option, text, false, &args->top, err);
    case OPTION_LIMIT: return read_whole(option, text, true, &args->limit, err);
    case OPTION_NO_QUOTES: table->ignores_quotes = true; return UNIQD_OK;
    case OPTION_SKIP_LINES:
        table->skips_lines = true;
        return read_whole(option, text, true, &table->skipped_lines, err);
    case OPTION_ROWS:
        return *text ? read_whole(option, text, true, &args->row_axes, err) : UNIQD_OK;
    case OPTION_INCLUDE: return add_pattern(option, text, &args->included, err);
    case OPTION_EXCLUDE: return add_pattern(option, text, &args->excluded, err);
    case OPTION_OUTPUT: return save_check_name(text, err);
    case OPTION_BITWISE: args->equality = UNIQD_BITWISE; return UNIQD_OK;
    case OPTION_NANS:
        if (strcmp(text, "equal") == 0) args->equality = UNIQD_NANS_EQUAL;
        else if (strcmp(text, "unequal") == 0) args->equality = UNIQD_NANS_UNEQUAL;
        else return refuse(option, "equal or unequal", text, err);
        return UNIQD_OK;
    case OPTION_ORDER:
        if (strcasecmp(text, "C") == 0) args->order = ORDER_C;
        else if (strcasecmp(text, "F") == 0) args->order = ORDER_F;
        else return refuse(option, "C or F", text, err);
        return UNIQD_OK;
    case OPTION_HEADER:
        if (strcmp(text, "yes") == 0) table->header = HEADER_PRESENT;
        else if (strcmp(text, "no") == 0) table->header = HEADER_ABSENT;
        else return refuse(option, "yes or no", text, err);
        return UNIQD_OK;
    case OPTION_DTYPE: return read_dtype(text, &args->reading, err);
    case OPTION_OFFSET:
        args->reading.offset = text;
        return read_whole(option, text, true, &(uint64_t){0}, err);
    case OPTION_SEPARATOR: return read_separator(text, &table->separator, err);
    case OPTION_DECIMAL:
        table->decimal = *mark_named(text);
        if (strcmp(mark_named(text), ".") == 0 || strcmp(mark_named(text), ",") == 0)
            return UNIQD_OK;
        return refuse(option, "point or comma", text, err);
    case OPTION_DATE_FORMAT:
        table->date_format = text;
        if (strchr(text, '%') && !strstr(text, "%f")) return UNIQD_OK;
        return refuse(option, "a format such as %d/%m/%Y, with no %f after %S", text, err);
    case OPTION_ENCODING:
        args->reading.encoding = text;
        return *text ? UNIQD_OK : refuse(option, "a name that 'iconv -l' lists", text, err);
    case OPTION_ADDRESS: return *text ? UNIQD_OK : refuse(option, "a URL or embedded", text, err);
    case OPTION_ON:
        if (place_from_name(text, &args->on) && args->on != UNIQD_ON_STREAM) return UNIQD_OK;
        return refuse(option, "auto, gpu, cpu or caller", text, err);
    default: return UNIQD_OK;
    }
}

const struct option_spec option_specs[OPTION_END] = {
    [OPTION_VALUE] = {"--value", .argument = "V",
                      .help = "elements equal to V: a number, nan, true, a date or text",
                      .excludes = WITH(WHERE)},
    [OPTION_WHERE] = {"--where", .argument = "EXPR",
                      .help = "elements x that pass EXPR: 'x % 2 == 0 and x > 10'",
                      .excludes = WITH(NANS)},
    [OPTION_IN] = {"--in", .argument = "B", .help = "elements whose exact value is in B",
                   .excludes = WITH(VALUE) | WITH(WHERE) | WITH(NOT_IN)},
    [OPTION_NOT_IN] = {"--not-in", .argument = "B", .help = "all the other elements",
                       .excludes = WITH(VALUE) | WITH(WHERE)},
    [OPTION_INVERT] = {"--invert", .help = "mark the elements that are not in B"},
    [OPTION_SAME] = {"--same", .argument = "EXPR",
                     .help = "when a and b are the same: 'a // 10 == b // 10'",
                     .excludes = WITH(RTOL) | WITH(ATOL) | WITH(NANS) | WITH(BITWISE)},
    [OPTION_RTOL] = {"--rtol", .argument = "R", .help = "the same if |a - b| <= T + R * |b|",
                     .excludes = WITH(BITWISE)},
    [OPTION_ATOL] = {"--atol", .argument = "T", .help = "the T of that; either is 0 by default",
                     .excludes = WITH(BITWISE)},
    [OPTION_NANS] = {"--nans", .argument = "equal|unequal",
                     .help = "whether a NaN is the same as a NaN"},
    [OPTION_BITWISE] = {"--bitwise", .help = "compare bits, so that -0.0 is not 0.0",
                        .excludes = WITH(NANS)},
    [OPTION_MIN_LENGTH] = {"--min-length", .argument = "N", .help = "leave out shorter runs"},
    [OPTION_MIN_COUNT] = {"--min-count", .argument = "N", .help = "leave out rarer values"},
    [OPTION_MIN_BINS] = {"--min-bins", .argument = "N", .help = "give at least so many counts"},
    [OPTION_UNSORTED] = {"--unsorted", .help = "give the values in order of first appearance"},
    [OPTION_ROWS] = {"--rows", .argument = "K", .optional = true,
                     .help = "answer for each index of the first K axes (all but the last)",
                     .excludes = WITH(OFFSETS)},
    [OPTION_OFFSETS] = {"--offsets", .argument = "FILE",
                        .help = "answer for each row between these indices, from 0 to the length"},
    [OPTION_WHOLE_ROWS] = {"--whole-rows", .help = "take each row as one value, of any width"},
    [OPTION_ORDER] = {"--order", .argument = "C|F",
                      .help = "flatten with the last (C, default) or first axis fastest"},
    [OPTION_COUNT] = {"--count", .help = "give the number alone",
                      .excludes =
                          WITH(COUNTS) | WITH(FIRST) | WITH(INVERSE) | WITH(CARRY) | WITH(TOP)},
    [OPTION_COUNTS] = {"--counts", .help = "add each run's length, or each value's frequency"},
    [OPTION_FIRST] = {"--first", "--indices", .help = "add the index at which each was found"},
    [OPTION_INVERSE] = {"--inverse", .help = "add each element's place among the values",
                        .excludes = WITH(TOP)},
    [OPTION_CARRY] = {"--carry", .argument = "B", .help = "add B's elements from the kept places"},
    [OPTION_TOP] = {"--top", .argument = "N",
                    .help = "keep the N longest runs or commonest values, with counts"},
    [OPTION_LIMIT] = {"--limit", .argument = "N", .help = "list at most N"},
    [OPTION_OUTPUT] = {"-o", "--output", "FILE",
                       .help = "save instead of listing: .npy, .npz, .safetensors or .csv"},
    [OPTION_STRIP_PREFIX] = {"--strip-prefix", .argument = "P1,P2",
                             .help = "take a prefix off members' names: module."},
    [OPTION_INCLUDE] = {"--include", .argument = "GLOB",
                        .help = "only members whose names match: '*.attn.*'; repeatable"},
    [OPTION_EXCLUDE] = {"--exclude", .argument = "GLOB", .help = "all but those; repeatable"},
    [OPTION_IGNORE_TYPES] = {"--ignore-types",
                             .help = "compare members of two types by value alone"},
    [OPTION_IGNORE_MISSING] = {"--ignore-missing",
                               .help = "leave out members that only one side has"},
    [OPTION_SORT] = {"--sort", .argument = "KEY", .help = "order the members by that column"},
    [OPTION_PUBLIC] = {"--public", .help = "let every user read it, as @USER/NAME"},
    [OPTION_DTYPE] = {"--dtype", .argument = "[COLUMN=]TYPE",
                      .help = "of a raw file or a column: i32, '>f4', text, zip=text"},
    [OPTION_OFFSET] = {"--offset", .argument = "BYTES", .help = "skip a raw file's header"},
    [OPTION_HEADER] = {"--header", .argument = "yes|no",
                       .help = "whether a table's first line has names"},
    [OPTION_SEPARATOR] = {"--separator", .argument = "CHAR",
                          .help = "between a table's cells; or tab, space, none"},
    [OPTION_DECIMAL] = {"--decimal", .argument = "point|comma", .help = "in a table's numbers"},
    [OPTION_DATE_FORMAT] = {"--date-format", .argument = "FORMAT",
                            .help = "of a table's dates: %d/%m/%Y"},
    [OPTION_ENCODING] = {"--encoding", .argument = "NAME",
                         .help = "of a table that is not UTF-8: windows-1252, UTF-16"},
    [OPTION_SKIP_LINES] = {"--skip-lines", .argument = "N", .help = "above a table's header"},
    [OPTION_NO_QUOTES] = {"--no-quotes", .help = "a table's quotes are text like any other"},
    [OPTION_ADDRESS] = {"--address", .argument = "URL|embedded",
                        .help = "the daemon: unix://PATH, ipc://PATH or tcp://HOST:PORT"},
    [OPTION_ON] = {"--on", .argument = "auto|gpu|cpu|caller", .help = "where the job must run"},
    [OPTION_JSON] = {"--json", .help = "answer with one JSON object"},
    [OPTION_HELP] = {"-h", "--help", .help = "show help, for one command or for all"},
    [OPTION_VERSION] = {"--version", .help = "show the version"},
};

static uniqd_status refuse_both(enum option_id one, const char *other, uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "%s contradicts %s; give one of them",
                     option_specs[one].name, other);
}

static uniqd_status check_option(const struct cli_args *args, enum option_id option,
                                 uniqd_error *err) {
    const struct option_spec *spec = &option_specs[option];
    if (!((args->command->options | COMMON_OPTIONS) >> option & 1))
        return error_set(err, UNIQD_E_INVALID, "%s does not take %s", args->command->name,
                         spec->name);
    const char *other = args_any_of(args, spec->excludes);
    return other ? refuse_both(option, other, err) : UNIQD_OK;
}

/* A predicate on single elements has an equality only for a set, or for a NaN as --value. */
static uniqd_status check_equality(const struct cli_args *args, uniqd_error *err) {
    if (!args->equality || !(args->command->options & WITH(VALUE)) || args_has_set(args))
        return UNIQD_OK;
    if (args->given[OPTION_BITWISE])
        return error_set(err, UNIQD_E_INVALID, "%s takes --bitwise only with --in or --not-in",
                         args->command->name);
    const char *value = args->given[OPTION_VALUE];
    if (!value)
        return error_set(err, UNIQD_E_INVALID,
                         "%s takes --nans only with --value, --in or --not-in",
                         args->command->name);
    if (constant_is_nan(value) && args->equality == UNIQD_NANS_UNEQUAL)
        return error_set(err, UNIQD_E_INVALID,
                         "--nans unequal contradicts --value nan, which looks for NaNs");
    return UNIQD_OK;
}

/* An answer that is one number becomes a list only with rows. */
static uniqd_status check_listing(const struct cli_args *args, enum option_id option,
                                  uniqd_error *err) {
    if (!args->given[option] || args_has_rows(args)) return UNIQD_OK;
    if (args->given[OPTION_COUNT]) return refuse_both(OPTION_COUNT, option_specs[option].name, err);
    if (args->command->options & (WITH(FIRST) | WITH(MIN_BINS)) || args->command->lists_mask ||
        args->command->reads_its_name)
        return UNIQD_OK;
    if (!(args->command->options & WITH(ROWS)))
        return error_set(err, UNIQD_E_INVALID, "%s takes %s only for a container",
                         args->command->name, option_specs[option].name);
    return error_set(err, UNIQD_E_INVALID, "%s takes %s only with --rows or --offsets",
                     args->command->name, option_specs[option].name);
}

static uniqd_status check_sort_key(const struct cli_args *args, uniqd_error *err) {
    const char *key = args->given[OPTION_SORT], *keys = args->command->sort_keys;
    if (!key) return UNIQD_OK;
    for (const char *at = keys; *at; at += strspn(at, " ")) {
        const size_t length = strcspn(at, " ");
        if (length == strlen(key) && strncmp(at, key, length) == 0) return UNIQD_OK;
        at += length;
    }
    return error_set(err, UNIQD_E_INVALID, "--sort takes no '%s', but one of: %s",
                     text_shortened(key).text, keys);
}

const char *args_name(const struct cli_args *args) {
    return args->word + input_is_named(args->word);
}

const char *args_source(const struct cli_args *args, enum input_id source) {
    if (source == INPUT_B && args->given[OPTION_IN]) return args->given[OPTION_IN];
    if (source == INPUT_B && args->given[OPTION_NOT_IN]) return args->given[OPTION_NOT_IN];
    if (source == INPUT_CARRY) return args->given[OPTION_CARRY];
    return source == INPUT_OFFSETS ? args->given[OPTION_OFFSETS] : args->inputs[source];
}

const char *args_any_of(const struct cli_args *args, uint64_t options) {
    for (enum option_id option = 0; option < OPTION_END; option++)
        if (args->given[option] && options >> option & 1) return option_specs[option].name;
    return NULL;
}

bool args_has_rows(const struct cli_args *args) {
    return (args->given[OPTION_ROWS] || args->given[OPTION_OFFSETS]) &&
           !args->given[OPTION_WHOLE_ROWS];
}

uint64_t args_row_axes(const struct cli_args *args, unsigned rank) {
    return args->given[OPTION_ROWS] && *args->given[OPTION_ROWS] ? args->row_axes
                                                                 : rank - (rank > 0);
}

bool args_has_set(const struct cli_args *args) {
    return args->command->lists_mask || args->given[OPTION_IN] || args->given[OPTION_NOT_IN];
}

bool args_inverts(const struct cli_args *args) {
    return args->given[OPTION_NOT_IN] || args->given[OPTION_INVERT];
}

uniqd_status options_check(const struct cli_args *args, uniqd_error *err) {
    for (enum option_id option = 0; option < OPTION_END; option++)
        if (args->given[option]) TRY(check_option(args, option, err));
    const char *by_axes = args_any_of(args, WITH(ROWS) | WITH(WHOLE_ROWS));
    if (by_axes && !args->given[OPTION_OFFSETS] && args->order == ORDER_F)
        return error_set(err, UNIQD_E_INVALID,
                         "%s contradicts --order F, in which a row's elements are not together",
                         by_axes);
    TRY(check_sort_key(args, err));
    TRY(check_listing(args, OPTION_OUTPUT, err));
    return check_equality(args, err);
}

uniqd_status options_check_for_arrays(const struct cli_args *args, uniqd_error *err) {
    return check_listing(args, OPTION_LIMIT, err);
}
