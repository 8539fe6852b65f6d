#include "daemon/config.h"

#include <ctype.h>
#include <stdio.h>

#include "daemon/lines.h"
#include "daemon/log.h"
#include "daemon/settings.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

struct reading {
    struct options *options;
    char section[MAX_LINE_BYTES];
    bool skips_line; /* after its failure, which concerns too little to stop the daemon */
};

static uniqd_status apply_setting(struct reading *reading, const struct setting *setting,
                                  const char *value, uniqd_error *err) {
    const char *key = setting->key;
    if (setting->flags & SETTING_IS_PATH && *value != '/')
        return error_set(err, UNIQD_E_INVALID, "%s takes a path that starts with /, not '%s'", key,
                         value);
    if (reading->options->is_system && strcmp(key, "runtime_dir") == 0 &&
        strcmp(value, SYSTEM_RUNTIME_DIR) != 0) {
        reading->skips_line = true;
        return error_set(err, UNIQD_E_INVALID,
                         "the system's runtime_dir is " SYSTEM_RUNTIME_DIR
                         ", where clients look; listen adds a socket elsewhere");
    }
    const uniqd_status status = setting_apply(setting, key, value, reading->options, err);
    reading->skips_line = status == UNIQD_E_NOT_FOUND;
    return status;
}

/* NULL outside a user's section. */
static const char *user_of(const struct reading *reading) {
    return after_prefix(reading->section, "user ");
}

static uniqd_status apply(struct reading *reading, const char *key, const char *value,
                          uniqd_error *err) {
    struct options *options = reading->options;
    const char *user = user_of(reading);
    const struct setting *setting = setting_called(key);
    if (user && !setting) {
        const uniqd_status status = policy_set_quota(&options->policy, user, key, value, err);
        reading->skips_line = status != UNIQD_E_NOMEM;
        return status;
    }
    if (!setting && limit_called(key) == LIMIT_COUNT)
        return error_set(err, UNIQD_E_INVALID, "unknown key %s", quote(key).text);
    const char *home = setting ? setting->section : "limits";
    if (strcmp(reading->section, home) != 0)
        return error_set(err, UNIQD_E_INVALID, "%s belongs under [%s], not [%s]", key, home,
                         reading->section);
    return setting ? apply_setting(reading, setting, value, err)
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

static uniqd_status parse_line(struct reading *reading, char *line, uniqd_error *err) {
    line = without_comment(line);
    if (!*line) return UNIQD_OK;
    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark && *line != '[' && user_of(reading)) return apply(reading, line, "", err);
    if (!mark) return error_set(err, UNIQD_E_INVALID, "expected [section] or key = value");
    *mark = '\0';
    if (*line != '[') return apply(reading, trim(line), trim(mark + 1), err);
    if (*without_comment(mark + 1))
        return error_set(err, UNIQD_E_INVALID, "a heading needs a line to itself");
    snprintf(reading->section, sizeof reading->section, "%s", line + 1);
    return UNIQD_OK;
}

static uniqd_status read_lines(FILE *file, const char *path, struct options *options,
                               uniqd_error *err) {
    struct reading reading = {.options = options};
    struct lines lines = {.file = file};
    while (lines_next(&lines)) {
        uniqd_error cause;
        reading.skips_line = false;
        const uniqd_status status = lines.problem
                                        ? error_set(&cause, UNIQD_E_INVALID, "%s", lines.problem)
                                        : parse_line(&reading, lines.text, &cause);
        if (status == UNIQD_OK) continue;
        if (!reading.skips_line)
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
