/* What the daemon's control group, of version 1 or 2, and those above it let it use. */
#pragma once

#include <stdint.h>

/* UINT64_MAX where there is no limit. */
struct cgroup_limits {
    uint64_t memory_bytes, cores;
};

/* root is where /proc and /sys are: "", but in tests. libuv 1.44 reads only version 1's top group.
 */
struct cgroup_limits cgroup_limits_read(const char *root);
