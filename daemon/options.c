#include "daemon/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/config.h"
#include "daemon/settings.h"
#include "proto/base.h"
#include "proto/error.h"
#include "proto/packet.h"

#define SYSTEM_CONFIG "/etc/uniqd/uniqd.conf"

/* What getopt gives. The last two have an action or a row of the settings added. */
enum { OPTION_CONFIG = 256, OPTION_LIMIT, OPTION_ACTION, OPTION_SETTING = 512 };

static const struct option own_options[] = {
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
    fputs("Usage: uniqd [OPTION]...\n"
          "Runs unique, count and equal jobs for many processes, on the GPU when there is one.\n"
          "\n"
          "  --config FILE   default, unless --runtime-dir is given: ~/.config/uniqd/uniqd.conf,\n"
          "                  or " SYSTEM_CONFIG " for root\n"
          "  --check-config  check that file, and exit\n"
          "  --list-gpus     print the GPUs that CUDA finds, and exit\n"
          "  --help, --version\n"
          "\n"
          "Each setting overrides the file's key of the same name: --cpu-threads, cpu_threads.\n",
          stdout);
    for (const struct setting *setting = settings; setting->key; setting++) {
        printf("  %s %s\n      %s", flag_of(setting).text, setting->value_name, setting->help);
        if (setting->fallback) printf(" (default: %s)", setting->fallback);
        putchar('\n');
    }
    fputs("  --limit NAME=VALUE\n"
          "      a number, a size such as 4G, or a percentage; may be repeated\n"
          "\n"
          "The limits and their defaults. A user's percentage is of the limit before it.\n",
          stdout);
    fputs(LIMITS(AS_HELP), stdout);
}

/* The path of a user's own file under the XDG rules, or else the system's. */
static void default_path(char out[PATH_MAX], const char *variable, const char *in_home,
                         const char *name, const char *system_path) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (getuid() == 0 || !home) snprintf(out, PATH_MAX, "%s", system_path);
    else if (base && *base) snprintf(out, PATH_MAX, "%s/%s", base, name);
    else snprintf(out, PATH_MAX, "%s/%s/%s", home, in_home, name);
}

static void set_defaults(struct options *options) {
    if (getuid() == 0) snprintf(options->runtime_dir, PATH_MAX, SYSTEM_RUNTIME_DIR);
    else user_runtime_dir(options->runtime_dir, PATH_MAX);
    default_path(options->state_dir, "XDG_STATE_HOME", ".local/state", "uniqd", "/var/lib/uniqd");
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
    if (option != OPTION_CONFIG) out->action = option == 'h' ? ACTION_HELP : option - OPTION_ACTION;
    else if (!*value || snprintf(out->config, PATH_MAX, "%s", value) >= PATH_MAX)
        return error_set(err, UNIQD_E_INVALID, "--config is %s", *value ? "too long" : "empty");
    return UNIQD_OK;
}

static uniqd_status read_command_line(char **argv, struct options *out, uniqd_error *err) {
    struct flag flags[MAX_SETTINGS];
    struct option known[MAX_SETTINGS + COUNT_OF(own_options)];
    int argc = 0, row = 0;
    while (argv[argc]) argc++;
    for (; settings[row].key; row++) {
        flags[row] = flag_of(&settings[row]);
        known[row] =
            (struct option){flags[row].text + 2, required_argument, NULL, OPTION_SETTING + row};
    }
    memcpy(known + row, own_options, sizeof own_options);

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
    default_path(out, "XDG_CONFIG_HOME", ".config", "uniqd/uniqd.conf", SYSTEM_CONFIG);
    if (!checks && access(out, F_OK) != 0 && errno == ENOENT) *out = '\0';
}

uniqd_status options_load(char **argv, struct options *out, uniqd_error *err) {
    struct options given = {0};
    uniqd_status status = read_command_line(argv, &given, err);
    options_free(&given);
    TRY(status);

    *out = (struct options){.argv = argv};
    set_defaults(out);
    choose_config(&given, out->config);
    if (*out->config) status = config_read(out->config, out, err);
    if (status == UNIQD_OK) status = read_command_line(argv, out, err);
    if (status != UNIQD_OK) options_free(out);
    return status;
}

void options_free(struct options *options) { policy_free(&options->policy); }
