#include "daemon/config/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/config/lines.h"
#include "daemon/util/log.h"
#include "proto/util/base.h"
#include "proto/util/cgroup.h"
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
    char *delimiter = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!delimiter && *line != '[' && user_of(parser)) return apply(parser, line, "", err);
    if (!delimiter) return error_set(err, UNIQD_E_INVALID, "expected [section] or key = value");
    *delimiter = '\0';
    if (*line != '[') return apply(parser, trim(line), trim(delimiter + 1), err);
    if (*without_comment(delimiter + 1))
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

/* A failure names its line, and leaves the options half changed. A bad line about one user or group
 * is no failure: it is logged and counted, and lets nobody in. */
static uniqd_status config_read(const char *path, struct options *options, uniqd_error *err) {
    FILE *file = fopen(path, "re");
    if (!file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    const uniqd_status status = read_lines(file, path, options, err);
    fclose(file);
    return status;
}

/* What getopt gives. The last two have an action or a row of the settings added. */
enum { OPTION_CONFIG = 256, OPTION_SYSTEM, OPTION_LIMIT, OPTION_ACTION, OPTION_SETTING = 512 };

static const struct option long_options[] = {
    {"system", no_argument, NULL, OPTION_SYSTEM},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"limit", required_argument, NULL, OPTION_LIMIT},
    {"check-config", no_argument, NULL, OPTION_ACTION + ACTION_CHECK_CONFIG},
    {"list-gpus", no_argument, NULL, OPTION_ACTION + ACTION_LIST_GPUS},
    {"version", no_argument, NULL, OPTION_ACTION + ACTION_VERSION},
    {"help", no_argument, NULL, OPTION_ACTION + ACTION_HELP},
    {0},
};

struct flag {
    char text[48];
};

static struct flag flag_for(const struct setting *setting) {
    struct flag flag;
    snprintf(flag.text, sizeof flag.text, "--%s", setting->key);
    for (char *underscore; (underscore = strchr(flag.text, '_'));) *underscore = '-';
    return flag;
}

#define AS_HELP(tag, name, fallback, ...) "  " name "=" fallback "\n"

void options_print_help(void) {
    puts("Usage: uniqd [OPTION]...\n" DAEMON_PURPOSE "\n");
    for (const struct own_option *option = own_options; option->usage; option++)
        printf("  %s\n      %s\n", option->usage, option->help);
    puts("\n" SETTINGS_OVERRIDE);
    for (const struct setting *setting = settings; setting->key; setting++) {
        printf("  %s %s\n      %s", flag_for(setting).text, setting->value_name, setting->help);
        if (setting->fallback) printf(" (default: %s)", setting->fallback);
        putchar('\n');
    }
    fputs("\n" LIMITS_INTRODUCTION "\n" LIMITS(AS_HELP), stdout);
}

static bool has_system_paths(const struct options *options) {
    return options->is_system || getuid() == 0;
}

/* The path of a user's own file under the XDG rules, or else the system's. */
static void default_path(const struct options *options, char out[PATH_MAX], const char *variable,
                         const char *in_home, const char *name, const char *system_path) {
    const char *base = getenv(variable), *home_dir = getenv("HOME");
    if (has_system_paths(options) || !home_dir) snprintf(out, PATH_MAX, "%s", system_path);
    else if (base && *base) snprintf(out, PATH_MAX, "%s/%s", base, name);
    else snprintf(out, PATH_MAX, "%s/%s/%s", home_dir, in_home, name);
}

void options_set_default_folders(struct options *options) {
    if (has_system_paths(options)) snprintf(options->runtime_dir, PATH_MAX, SYSTEM_RUNTIME_DIR);
    else user_runtime_dir(options->runtime_dir, PATH_MAX);
    default_path(options, options->state_dir, "XDG_STATE_HOME", ".local/state", "uniqd",
                 "/var/lib/uniqd");
}

static void set_defaults(struct options *options) {
    const uint64_t memory_limit = cgroup_memory_limit(""), core_limit = cgroup_core_limit("");
    options->memory_bytes = MIN((uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(), memory_limit);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0 && core_limit < (uint64_t)CPU_COUNT(&cores))
        options->cpu.threads = (unsigned)core_limit;
    options_set_default_folders(options);
    limits_set_defaults(&options->limits);
    for (const struct setting *setting = settings; setting->key; setting++)
        if (setting->fallback)
            setting_apply(setting, setting->key, setting->fallback, options, NULL);
}

static uniqd_status parse_limit(const char *text, struct limits *out, uniqd_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals) return error_set(err, UNIQD_E_INVALID, "--limit takes NAME=VALUE, not '%s'", text);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    return limits_set(out, name, equals + 1, err);
}

static uniqd_status apply_own(int option, const char *value, struct options *out,
                              uniqd_error *err) {
    if (option == OPTION_LIMIT) return parse_limit(value, &out->limits, err);
    if (option == OPTION_SYSTEM) out->is_system = true;
    else if (option != OPTION_CONFIG)
        out->action = option == 'h' ? ACTION_HELP : option - OPTION_ACTION;
    else if (!*value || snprintf(out->config, PATH_MAX, "%s", value) >= PATH_MAX)
        return error_set(err, UNIQD_E_INVALID, "--config is %s", *value ? "too long" : "empty");
    return UNIQD_OK;
}

static uniqd_status read_command_line(char **argv, struct options *out, uniqd_error *err) {
    struct flag flags[MAX_SETTINGS];
    struct option known[MAX_SETTINGS + COUNT_OF(long_options)];
    int argc = 0, row = 0;
    while (argv[argc]) argc++;
    for (; settings[row].key; row++) {
        flags[row] = flag_for(&settings[row]);
        known[row] =
            (struct option){flags[row].text + 2, required_argument, NULL, OPTION_SETTING + row};
    }
    memcpy(known + row, long_options, sizeof long_options);

    for (optind = 0;;) {
        const char *argument = argv[MAX(optind, 1)];
        const int option = getopt_long(argc, argv, "+:h", known, &row);
        if (option == ':') return error_set(err, UNIQD_E_INVALID, "%s needs a value", argument);
        if (option == -1 && optind == argc) return UNIQD_OK;
        if (option == -1 || option == '?')
            return error_set(err, UNIQD_E_INVALID, "unknown argument '%s'; try --help", argument);
        if (option < OPTION_SETTING) TRY(apply_own(option, optarg, out, err));
        else TRY(setting_apply(&settings[row], flags[row].text, optarg, out, err));
    }
}

/* A daemon with a folder of its own is a private one, which the usual file is not meant for. */
static void choose_config(const struct options *given, char out[PATH_MAX]) {
    const bool checks = given->action == ACTION_CHECK_CONFIG;
    if (given->action != ACTION_SERVE && !checks) return;
    memcpy(out, given->config, PATH_MAX);
    if (*out || (*given->runtime_dir && !checks)) return;
    default_path(given, out, "XDG_CONFIG_HOME", ".config", "uniqd/uniqd.conf", SYSTEM_CONFIG);
    if (access(out, F_OK) != 0 && errno == ENOENT) *out = '\0';
}

/* Root checks the system's file on behalf of the service, if that is installed. */
static bool checks_the_service(const struct options *given) {
    return given->action == ACTION_CHECK_CONFIG && getuid() == 0 && !*given->runtime_dir &&
           (!*given->config || strcmp(given->config, SYSTEM_CONFIG) == 0) && getpwnam(SERVICE_USER);
}

uniqd_status options_load(char **argv, struct options *out, uniqd_error *err) {
    struct options given = {0};
    uniqd_status status = read_command_line(argv, &given, err);
    options_free(&given);
    TRY(status);

    *out =
        (struct options){.argv = argv, .is_system = given.is_system || checks_the_service(&given)};
    set_defaults(out);
    choose_config(&given, out->config);
    if (*out->config) status = config_read(out->config, out, err);
    if (status == UNIQD_OK) status = read_command_line(argv, out, err);
    if (status != UNIQD_OK) options_free(out);
    return status;
}

void options_free(struct options *options) { policy_free(&options->policy); }
