#include "client/cli/capacity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/base.h"

uint64_t capacity_installed(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* The rest of the first line with that start; NULL if there is none. */
static char *read_entry(const char *path, const char *key, char line[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    char *rest = NULL;
    while (!rest && fgets(line, PATH_MAX, file))
        if (after_prefix(line, key)) rest = line + strlen(key);
    fclose(file);
    if (rest) *strchrnul(rest, '\n') = '\0';
    return rest;
}

/* An absent number, or "max", is no limit. */
static uint64_t read_limit(const char *path, const char *key, uint64_t unit) {
    char line[PATH_MAX], *end;
    const char *text = read_entry(path, key, line);
    if (!text) return UINT64_MAX;
    const uint64_t number = strtoull(text, &end, 10);
    return end == text ? UINT64_MAX : number * unit;
}

static uint64_t group_limit(void) {
    char line[PATH_MAX], path[PATH_MAX + 32];
    uint64_t lowest = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1);
    for (char *group = read_entry("/proc/self/cgroup", "0::", line); group;) {
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        const uint64_t limit = read_limit(path, "", 1);
        lowest = MIN(lowest, limit);
        char *slash = strrchr(group, '/');
        if (!slash) break;
        *slash = '\0';
    }
    return lowest;
}

uint64_t capacity_available(void) {
    const uint64_t machine = read_limit("/proc/meminfo", "MemAvailable:", KIB);
    const uint64_t group = group_limit();
    return MIN(MIN(machine, group), capacity_installed());
}
