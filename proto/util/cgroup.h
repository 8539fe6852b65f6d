/* The limits that this process's control group, of version 1 or 2, and its ancestors set. libuv
 * 1.44 reads only version 1's top group. */
#pragma once

#include <stdint.h>

/* UINT64_MAX where there is no limit. root is where /proc and /sys are: "", but in tests. */
uint64_t cgroup_memory_limit(const char *root);
uint64_t cgroup_core_limit(const char *root); /* the CPU quota, rounded up to whole cores */
