/* Every limit that an administrator can set.
 *
 * Nothing keeps a copy of a value, so the loop may change one while the daemon runs. What is
 * already held past a lowered limit stays, and new requests are refused.
 */
#pragma once

#include <uniqd/types.h>

/* tag, name, default, whether it counts bytes, whether it takes a percentage.
 * A user's percentage is of the machine-wide limit before it. */
#define LIMITS(X)                                                                                  \
    X(GPU_MEMORY, "gpu_memory", "25%", true, true)                                                 \
    X(USER_GPU_MEMORY, "user_gpu_memory", "85%", true, true)                                       \
    X(HOST_MEMORY, "host_memory", "50%", true, true)                                               \
    X(USER_HOST_MEMORY, "user_host_memory", "75%", true, true)                                     \
    X(PINNED_MEMORY, "pinned_memory", "25%", true, true)                                           \
    X(USER_PINNED_MEMORY, "user_pinned_memory", "75%", true, true)                                 \
    X(DISK, "disk", "50%", true, true)                                                             \
    X(USER_DISK, "user_disk", "50%", true, true)                                                   \
    X(CONNECTIONS, "connections", "8192", false, false)                                            \
    X(USER_CONNECTIONS, "user_connections", "25%", false, true)                                    \
    X(JOBS, "jobs", "65536", false, false)                                                         \
    X(USER_JOBS, "user_jobs", "25%", false, true)                                                  \
    X(NAMES, "names", "262144", false, false)                                                      \
    X(USER_NAMES, "user_names", "16384", false, true)                                              \
    X(HANDLES, "handles", "262144", false, false)                                                  \
    X(USER_HANDLES, "user_handles", "16384", false, true)                                          \
    X(IMPORTS, "imports", "4096", false, false)                                                    \
    X(USER_IMPORTS, "user_imports", "25%", false, true)                                            \
    X(OPEN_FILES, "open_files", "50%", false, true)                                                \
    X(USER_OPEN_FILES, "user_open_files", "50%", false, true)                                      \
    X(GPU_HEADROOM, "gpu_headroom", "1G", true, true)                                              \
    X(LINGERING, "lingering", "1", false, false)                                                   \
    X(IDLE_SECONDS, "idle_seconds", "300", false, false)

#define AS_LIMIT(tag, ...) LIMIT_##tag,
enum limit { LIMITS(AS_LIMIT) LIMIT_COUNT };

struct limits {
    _Atomic uint64_t settings[LIMIT_COUNT]; /* workers read them too */
};

void limits_set_defaults(struct limits *limits);
/* The value is a number, a size such as 512M or 1.5G, or a percentage. */
uniqd_status limits_set(struct limits *limits, const char *name, const char *value,
                        uniqd_error *err);

/* whole is what a percentage is of. */
uint64_t limit_value(const struct limits *limits, enum limit limit, uint64_t whole);
/* LIMIT_COUNT if there is none. */
enum limit limit_called(const char *name);
const char *limit_name(enum limit limit);
bool limit_counts_bytes(enum limit limit);
