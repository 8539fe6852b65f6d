/* Every option: its spelling, its help, what it excludes and how its text is read. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/where.h"
#include "proto/error.h"
#include "proto/names.h"

static uniqd_status refuse(enum option_id option, const char *takes, const char *text,
                           uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "%s takes %s, not '%s'", option_specs[option].name,
                     takes, text_shortened(text).text);
}

static uniqd_status parse_value(const char *text, struct request *request, uniqd_error *err) {
    const char *end = constant_end(text);
    if (!end || *end)
        return refuse(OPTION_VALUE, "a number such as -3 or 0.75, nan, inf, true or false", text,
                      err);
    request->condition = (struct condition){UNIQD_EQ, text};
    return UNIQD_OK;
}

static uniqd_status parse_where(const char *text, struct request *request, uniqd_error *err) {
    return where_parse(text, &request->condition, err);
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

static uniqd_status parse_limit(const char *text, struct request *request, uniqd_error *err) {
    if (!*text || text[strspn(text, "0123456789")])
        return refuse(OPTION_LIMIT, "a whole number from 0 up", text, err);
    request->limit = strtoull(text, NULL, 10); /* saturates, and no listing is that long */
    return UNIQD_OK;
}

static uniqd_status parse_output(const char *text, struct request *request, uniqd_error *err) {
    return output_check_name(text, err);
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
                      .help = "elements equal to V: a number, nan, inf, true or false",
                      .excludes = WITH(WHERE), .parse = parse_value},
    [OPTION_WHERE] = {"--where", .argument = "EXPR",
                      .help = "elements that pass a comparison: 'x > 0.75', '3 <= x'",
                      .parse = parse_where},
    [OPTION_NANS] = {"--nans", .argument = "equal|unequal",
                     .help = "whether a NaN is the same as a NaN", .parse = parse_nans},
    [OPTION_BITWISE] = {"--bitwise", .help = "compare bits, so that -0.0 is not 0.0",
                        .excludes = WITH(NANS), .parse = parse_bitwise},
    [OPTION_ORDER] = {"--order", .argument = "C|F",
                      .help = "flatten with the last (C, default) or first axis fastest",
                      .parse = parse_order},
    [OPTION_COUNT] = {"--count", .help = "give the number alone",
                      .excludes = WITH(LIMIT) | WITH(OUTPUT)},
    [OPTION_LIMIT] = {"--limit", .argument = "N", .help = "list at most N values",
                      .parse = parse_limit},
    [OPTION_OUTPUT] = {"-o", "--output", "FILE.npy", "save all the values instead of listing them",
                       .parse = parse_output},
    [OPTION_ADDRESS] = {"--address", .argument = "URL|embedded",
                        .help = "the daemon: unix://PATH, ipc://PATH or tcp://HOST:PORT",
                        .parse = parse_address},
    [OPTION_ON] = {"--on", .argument = "auto|gpu|cpu|caller", .help = "where the job must run",
                   .parse = parse_on},
    [OPTION_JSON] = {"--json", .help = "answer with one JSON object"},
    [OPTION_HELP] = {"-h", "--help", .help = "show help, for one command or for all"},
    [OPTION_VERSION] = {"--version", .help = "show the version"},
};

static uniqd_status check_option(const struct request *request, enum option_id option,
                                 uniqd_error *err) {
    const struct option_spec *spec = &option_specs[option];
    if (!((request->command->options | COMMON_OPTIONS) >> option & 1))
        return error_set(err, UNIQD_E_INVALID, "%s does not take %s", request->command->name,
                         spec->name);
    for (enum option_id other = 0; other < OPTION_END; other++)
        if (request->given[other] && spec->excludes >> other & 1)
            return error_set(err, UNIQD_E_INVALID, "%s contradicts %s; give one of them",
                             spec->name, option_specs[other].name);
    return UNIQD_OK;
}

/* Where elements are tested one by one, --nans only says what == and != make of a NaN. */
static uniqd_status check_nans(const struct request *request, uniqd_error *err) {
    if (!request->given[OPTION_NANS] || !(request->command->options & WITH(VALUE))) return UNIQD_OK;
    const struct condition *condition = &request->condition;
    if (condition->comparison != UNIQD_EQ && condition->comparison != UNIQD_NE)
        return error_set(
            err, UNIQD_E_INVALID,
            "%s takes --nans only with --value, or --where with == or !=", request->command->name);
    if (request->given[OPTION_VALUE] && constant_is_nan(condition->constant) &&
        request->equality == UNIQD_NANS_UNEQUAL)
        return error_set(err, UNIQD_E_INVALID,
                         "--nans unequal contradicts --value nan, which looks for NaNs");
    return UNIQD_OK;
}

uniqd_status options_check(const struct request *request, uniqd_error *err) {
    for (enum option_id option = 0; option < OPTION_END; option++)
        if (request->given[option]) TRY(check_option(request, option, err));
    return check_nans(request, err);
}
