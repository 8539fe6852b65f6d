/* The one table of settings, from which the file's keys, the command line, --help and the man
 * page all come. */
#pragma once

#include <limits.h>

#include "daemon/config/policy.h"
#include "kernels/backend/gpu.h"
#include "kernels/cpu/cpu.h"

#define SYSTEM_CONFIG "/etc/uniqd/uniqd.conf"
#define SERVICE_USER "uniqd"

enum { MAX_EXTRA_ENDPOINTS = 8, MAX_URL_BYTES = 512 };

struct urls {
    char all[MAX_EXTRA_ENDPOINTS][MAX_URL_BYTES];
    unsigned count;
};

struct gpu_choice {
    bool takes_all;
    char names[MAX_GPUS][sizeof(struct gpu_identity){0}.uuid]; /* numbers or UUIDs */
    unsigned count;
};

enum action { ACTION_SERVE, ACTION_CHECK_CONFIG, ACTION_LIST_GPUS, ACTION_VERSION, ACTION_HELP };

/* Each setting has a row in settings.c. */
struct options {
    char runtime_dir[PATH_MAX];
    char state_dir[PATH_MAX];
    struct urls listen;
    char tls_certificate[PATH_MAX], tls_key[PATH_MAX];
    unsigned token_seconds;
    char metrics_listen[MAX_URL_BYTES]; /* HOST:PORT, or empty */
    struct gpu_choice gpus;
    struct cpu_options cpu;
    unsigned slice_bytes; /* 0: each device's own choice */
    unsigned drain_seconds;
    unsigned gpu_share; /* in percent */
    struct limits limits;
    struct policy policy;

    uint64_t memory_bytes; /* the machine's, or what the control group allows */
    unsigned bad_lines;    /* of the file, which were passed over */

    enum action action;
    bool is_system;        /* for uniqd.service */
    char config[PATH_MAX]; /* the file that was read, if any */
    char **argv;           /* for a reload */
};

enum setting_flags {
    SETTING_RELOADS = 1, /* else a change takes a restart */
    SETTING_IS_PATH = 2, /* which in a file must be absolute */
};

struct setting {
    const char *section;
    const char *key; /* on the command line, --key with dashes for its underscores */
    const char *value_name;
    size_t offset, size; /* of its field in struct options */
    /* The message of a failure is to follow the setting's name: "takes a number". */
    uniqd_status (*parse)(const char *text, void *field, size_t size, uniqd_error *err);
    const char *fallback; /* NULL leaves the field zero */
    unsigned flags;
    const char *help;
};

enum { MAX_SETTINGS = 32 };

/* Ends with a row that has no key. */
extern const struct setting settings[];

/* The options that are no setting, for the help and the man page. Ends as the settings do. */
extern const struct own_option { const char *usage, *help; } own_options[];

#define DAEMON_PURPOSE                                                                             \
    "Runs unique, count and equal jobs for many processes, on the GPU when there is one."
#define SETTINGS_OVERRIDE                                                                          \
    "Each key of the file is also an option, which overrides it: cpu_threads, --cpu-threads."
#define LIMITS_INTRODUCTION                                                                        \
    "The limits and their defaults. A user's percentage is of the limit before it."

/* NULL if there is none. */
const struct setting *setting_called(const char *key);
/* spelling is how the user wrote its name. */
uniqd_status setting_apply(const struct setting *setting, const char *spelling, const char *text,
                           struct options *options, uniqd_error *err);

/* Copies the settings that can be reloaded, and logs which of the others differ. */
void settings_reload(struct options *running, const struct options *fresh);
