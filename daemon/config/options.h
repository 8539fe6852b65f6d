/* The daemon's settings: its defaults, then its configuration file, then its command line. */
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
    struct limits limits;
    struct policy policy;

    uint64_t memory_bytes; /* the machine's, or what the control group allows */
    unsigned bad_lines;    /* of the file, which were passed over */

    enum action action;
    bool is_system;        /* for uniqd.service */
    char config[PATH_MAX]; /* the file that was read, if any */
    char **argv;           /* for a reload */
};

/* It can block, and serves one thread at a time. On success, end *out with options_free(). */
uniqd_status options_load(char **argv, struct options *out, uniqd_error *err);
void options_free(struct options *options);
void options_set_default_folders(struct options *options);

void options_print_help(void);
