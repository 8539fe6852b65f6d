#include "daemon/config/file.h"

#include <ctype.h>
#include <stdio.h>

#include "daemon/config/lines.h"
#include "daemon/util/log.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

struct config_parser {
    struct options *options;
    char section[MAX_LINE_BYTES];
    bool skips_line; /* after its failure, which concerns too little to stop the daemon */
};

static uniqd_status apply_setting(struct config_parser *parser, const struct setting *setting,
                                  const char *value, uniqd_error *err) {
    const char *key = setting->key;
    if (setting->flags & SETTING_IS_PATH && *value != '/')
        return error_set(err, UNIQD_E_INVALID, "%s takes a path that starts with /, not '%s'", key,
                         value);
    if (parser->options->is_system && strcmp(key, "runtime_dir") == 0 &&
        strcmp(value, SYSTEM_RUNTIME_DIR) != 0) {
        parser->skips_line = true;
        return error_set(err, UNIQD_E_INVALID,
                         "the system's runtime_dir is " SYSTEM_RUNTIME_DIR
                         ", where clients look; listen adds a socket elsewhere");
    }
    const uniqd_status status = setting_apply(setting, key, value, parser->options, err);
    parser->skips_line = status == UNIQD_E_NOT_FOUND;
    return status;
}

/* NULL outside a user's section. */
static const char *user_of(const struct config_parser *parser) {
    return after_prefix(parser->section, "user ");
}

static uniqd_status apply(struct config_parser *parser, const char *key, const char *value,
                          uniqd_error *err) {
    struct options *options = parser->options;
    const char *user = user_of(parser);
    const struct setting *setting = setting_called(key);
    if (user && !setting) {
        const uniqd_status status = policy_set_quota(&options->policy, user, key, value, err);
        parser->skips_line = status != UNIQD_E_NOMEM;
        return status;
    }
    if (!setting && limit_called(key) == LIMIT_COUNT)
        return error_set(err, UNIQD_E_INVALID, "unknown key %s", quote(key).text);
    const char *section = setting ? setting->section : "limits";
    if (strcmp(parser->section, section) != 0)
        return error_set(err, UNIQD_E_INVALID, "%s belongs under [%s], not [%s]", key, section,
                         parser->section);
    return setting ? apply_setting(parser, setting, value, err)
                   : limits_set(&options->limits, key, value, err);
}

static char *trim(char *text) {
    while (isspace((unsigned char)*text)) text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1])) *--end = '\0';
    return text;
}

static char *without_comment(char *line) {
    for (char *c = line; *c; c++) {
        if (!strchr("#;", *c) || (c > line && !isspace((unsigned char)c[-1]))) continue;
        *c = '\0';
        break;
    }
    return trim(line);
}

static uniqd_status parse_line(struct config_parser *parser, char *line, uniqd_error *err) {
    line = without_comment(line);
    if (!*line) return UNIQD_OK;
    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark && *line != '[' && user_of(parser)) return apply(parser, line, "", err);
    if (!mark) return error_set(err, UNIQD_E_INVALID, "expected [section] or key = value");
    *mark = '\0';
    if (*line != '[') return apply(parser, trim(line), trim(mark + 1), err);
    if (*without_comment(mark + 1))
        return error_set(err, UNIQD_E_INVALID, "a heading needs a line to itself");
    snprintf(parser->section, sizeof parser->section, "%s", line + 1);
    return UNIQD_OK;
}

static uniqd_status read_lines(FILE *file, const char *path, struct options *options,
                               uniqd_error *err) {
    struct config_parser parser = {.options = options};
    struct line_reader lines = {.file = file};
    while (lines_next(&lines)) {
        uniqd_error cause;
        parser.skips_line = false;
        const uniqd_status status = lines.problem
                                        ? error_set(&cause, UNIQD_E_INVALID, "%s", lines.problem)
                                        : parse_line(&parser, lines.text, &cause);
        if (status == UNIQD_OK) continue;
        if (!parser.skips_line)
            return error_set(err, status, "%s, line %u: %s", path, lines.number, cause.message);
        log_error("%s, line %u: %s", path, lines.number, cause.message);
        options->bad_lines++;
    }
    return ferror(file) ? error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path) : UNIQD_OK;
}

uniqd_status config_read(const char *path, struct options *options, uniqd_error *err) {
    FILE *file = fopen(path, "re");
    if (!file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    const uniqd_status status = read_lines(file, path, options, err);
    fclose(file);
    return status;
}
