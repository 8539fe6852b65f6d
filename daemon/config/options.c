#include "daemon/config/options.h"

#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/config/file.h"
#include "proto/util/base.h"
#include "proto/util/cgroup.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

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

static struct flag flag_of(const struct setting *setting) {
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
        printf("  %s %s\n      %s", flag_of(setting).text, setting->value_name, setting->help);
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
        flags[row] = flag_of(&settings[row]);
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
