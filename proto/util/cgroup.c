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

static uint64_t memory_in(const char *folder, bool is_v1) {
    if (is_v1) return read_number(folder, "memory.limit_in_bytes", false);
    const uint64_t max = read_number(folder, "memory.max", false);
    const uint64_t high = read_number(folder, "memory.high", false);
    return MIN(max, high);
}

static uint64_t cores_in(const char *folder, bool is_v1) {
    const uint64_t quota = read_number(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", false);
    if (quota == UINT64_MAX) return quota;
    const uint64_t period = read_number(folder, is_v1 ? "cpu.cfs_period_us" : "cpu.max", !is_v1);
    return period ? divide_up(quota, period) : UINT64_MAX;
}

static bool lists(const char *controllers, const char *wanted) {
    for (const char *at = controllers; (at = strstr(at, wanted)); at++)
        if ((at == controllers || at[-1] == ',') && strchr(",", at[strlen(wanted)])) return true;
    return false;
}

/* A line is ID:CONTROLLERS:PATH, with no controllers in version 2. In a container only the top of
 * the path may exist. Every client process comes here, so no other hierarchy's files are tried. */
static uint64_t lowest_limit(const char *root, const char *controller,
                             uint64_t (*limit_in)(const char *folder, bool is_v1)) {
    uint64_t lowest = UINT64_MAX;
    FILE *file = open_in(root, "proc/self/cgroup");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *rest = line, folder[PATH_MAX];
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        if (!group || (*controllers && !lists(controllers, controller))) continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
            const uint64_t limit = limit_in(folder, *controllers);
            lowest = MIN(lowest, limit);
        }
    }
    if (file) fclose(file);
    return lowest;
}

uint64_t cgroup_memory_limit(const char *root) { return lowest_limit(root, "memory", memory_in); }

uint64_t cgroup_core_limit(const char *root) { return lowest_limit(root, "cpu", cores_in); }
