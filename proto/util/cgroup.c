#include "proto/util/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* A missing file, "max" and -1 all mean no limit. */
static uint64_t read_number(const char *folder, const char *name, bool is_second) {
    char line[64] = "", *end;
    FILE *file = open_in(folder, name);
    if (!file) return UINT64_MAX;
    const char *word = fgets(line, sizeof line, file) && is_second ? strchrnul(line, ' ') : line;
    fclose(file);
    const uint64_t number = strtoull(word, &end, 10);
    return end == word ? UINT64_MAX : number;
}

static void lower(uint64_t *limit, uint64_t to) { *limit = MIN(*limit, to); }

static uint64_t cores_in(uint64_t quota, uint64_t period) {
    return quota == UINT64_MAX || !period ? UINT64_MAX : divide_up(quota, period);
}

static void read_group(const char *folder, struct cgroup_limits *limits) {
    lower(&limits->memory_bytes, read_number(folder, "memory.max", false));
    lower(&limits->memory_bytes, read_number(folder, "memory.high", false));
    lower(&limits->memory_bytes, read_number(folder, "memory.limit_in_bytes", false));
    lower(&limits->cores,
          cores_in(read_number(folder, "cpu.max", false), read_number(folder, "cpu.max", true)));
    lower(&limits->cores, cores_in(read_number(folder, "cpu.cfs_quota_us", false),
                                   read_number(folder, "cpu.cfs_period_us", false)));
}

/* The line is ID:CONTROLLERS:PATH, with no controllers in version 2. In a container only the top of
 * the path may exist. */
static void read_hierarchy(const char *root, char *line, struct cgroup_limits *limits) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    while (group) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
        read_group(folder, limits);
        char *slash = strrchr(group, '/');
        if (!slash) break;
        *slash = '\0';
    }
}

struct cgroup_limits cgroup_limits_read(const char *root) {
    struct cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) return limits;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) read_hierarchy(root, line, &limits);
    fclose(file);
    return limits;
}
