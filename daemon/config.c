#include "daemon/config.h"

#include <ini.h>
#include <stdio.h>

#include "daemon/settings.h"
#include "proto/base.h"
#include "proto/error.h"

enum {
    MAX_LINE_BYTES = 8192,
    MAX_SECTION_LENGTH = 49, /* inih cuts a longer name short */
};

struct reading {
    FILE *file;
    struct options *options;
    unsigned line;
    uniqd_status status;
    uniqd_error error;
};

static uniqd_status check_heading(const char *line, uniqd_error *err) {
    const char *start = line + strspn(line, " \t\xef\xbb\xbf"), *end = strchr(start, ']');
    if (*start != '[' || !end) return UNIQD_OK;
    if (end - start - 1 > MAX_SECTION_LENGTH)
        return error_set(err, UNIQD_E_INVALID, "the heading is too long; name a user by uid");
    if (strchr("#;", end[1 + strspn(end + 1, " \t\r\n")])) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "a heading needs a line to itself");
}

/* Refuses what inih would drop or misread in silence. */
static uniqd_status check_line(const char *line, size_t length, uniqd_error *err) {
    if (strlen(line) != length)
        return error_set(err, UNIQD_E_INVALID, "this is not text in UTF-8; save it as that");
    const char *ending = strchrnul(line, '\r');
    if (ending[strspn(ending, "\r\n")])
        return error_set(err, UNIQD_E_INVALID, "lines must end in LF or CRLF, not in CR alone");
    return check_heading(line, err);
}

static char *read_line(char *line, int size, void *context) {
    struct reading *reading = context;
    if (reading->status != UNIQD_OK) return NULL;
    int length = 0, c = 0;
    while (c != '\n' && length < size - 1 && (c = getc(reading->file)) != EOF)
        line[length++] = (char)c;
    if (!length) return NULL;
    line[length] = '\0';
    reading->line++;
    reading->status = check_line(line, (size_t)length, &reading->error);
    if (reading->status == UNIQD_OK && c != '\n' && c != EOF)
        reading->status = error_set(&reading->error, UNIQD_E_INVALID,
                                    "the line is longer than %d bytes", size - 2);
    return reading->status == UNIQD_OK ? line : NULL;
}

static uniqd_status apply(struct options *options, const char *section, const char *key,
                          const char *value, uniqd_error *err) {
    const struct setting *setting = setting_called(key);
    if (!setting && limit_called(key) == LIMIT_COUNT)
        return error_set(err, UNIQD_E_INVALID, "unknown key %s", quote(key).text);
    const char *user = after_prefix(section, "user ");
    if (user && !setting) return policy_set_quota(&options->policy, user, key, value, err);

    const char *home = setting ? setting->section : "limits";
    if (strcmp(section, home) != 0)
        return error_set(err, UNIQD_E_INVALID, "%s belongs under [%s], not [%s]", key, home,
                         section);
    if (!setting) return limits_set(&options->limits, key, value, err);
    if (setting->flags & SETTING_IS_PATH && *value != '/')
        return error_set(err, UNIQD_E_INVALID, "%s takes a path that starts with /, not '%s'", key,
                         value);
    return setting_apply(setting, key, value, options, err);
}

static int on_key(void *context, const char *section, const char *key, const char *value) {
    struct reading *reading = context;
    reading->status = apply(reading->options, section, key, value, &reading->error);
    return true; /* so that inih reports only its own errors */
}

static uniqd_status parse(struct reading *reading, const char *path, uniqd_error *err) {
    ini_allow_multiline = false; /* else an indented key would be part of the value above it */
    ini_inline_comment_prefixes = "#;";
    ini_max_line = MAX_LINE_BYTES;
    const int bad_line = ini_parse_stream(read_line, reading, on_key, reading);
    if (bad_line < 0 || ferror(reading->file))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    if (bad_line)
        return error_set(err, UNIQD_E_INVALID, "%s, line %d: expected [section] or key = value",
                         path, bad_line);
    if (reading->status == UNIQD_OK) return UNIQD_OK;
    return error_set(err, reading->status, "%s, line %u: %s", path, reading->line,
                     reading->error.message);
}

uniqd_status config_read(const char *path, struct options *options, uniqd_error *err) {
    struct reading reading = {.file = fopen(path, "re"), .options = options};
    if (!reading.file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    const uniqd_status status = parse(&reading, path, err);
    fclose(reading.file);
    return status;
}
