/* The daemon's command line. */
#pragma once

#include <limits.h>

#include "daemon/limits.h"
#include "kernels/cpu/cpu.h"

enum { MAX_EXTRA_ENDPOINTS = 8 };

struct options {
    char runtime_dir[PATH_MAX];
    char state_dir[PATH_MAX];
    const char *listen[MAX_EXTRA_ENDPOINTS];
    unsigned listen_count;
    const char *gpus;
    struct cpu_options cpu;
    uint64_t slice_bytes; /* 0: each device's own choice */
    struct limits limits;
    bool help, version;
};

extern const char options_help[];

uniqd_status options_parse(int argc, char **argv, struct options *out, uniqd_error *err);
