/* A daemon in a temporary folder that serves only the benchmark, and dies with it. */
#pragma once

#include <sys/types.h>

#include "tests/bench/folder.h"
#include "tests/bench/rows.h"

enum { OTHER_UID = 54321, TOKEN_BYTES = 33 };

/* Left zero, the daemon's defaults. */
struct daemon_limits {
    uint64_t gpu_bytes;
    unsigned gpu_percent;
    bool no_gpu;
};

struct private_daemon {
    struct daemon_limits limits; /* set before the start */
    pid_t pid;
    char folder[FOLDER_BYTES];
    char addresses[TRANSPORT_COUNT][128];
    char token[TOKEN_BYTES], other_token[TOKEN_BYTES]; /* this user's, and OTHER_UID's */
};

/* A NULL program is the uniqd beside this one. Stop the daemon even if this fails. */
uniqd_status private_daemon_start(struct private_daemon *daemon, const char *program,
                                  uniqd_error *err);

/* Shows its log unless it ended well. Accepts a zeroed struct. */
void private_daemon_stop(struct private_daemon *daemon);
