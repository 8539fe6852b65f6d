/* A directory server that lists neither its users nor a group's members, as SSSD can be set to. */
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/service/directory.h"

/* The linker's --wrap sends the daemon's calls here. */
int find_user_by_uid(uid_t uid, struct passwd *entry, char *text, size_t size,
                     struct passwd **out) __asm__("__wrap_getpwuid_r");
struct group *find_group_by_gid(gid_t gid) __asm__("__wrap_getgrgid");
int list_groups(const char *name, gid_t primary, gid_t *all,
                int *count) __asm__("__wrap_getgrouplist");

static bool file_exists(const char *variable) {
    const char *path = getenv(variable);
    return path && access(path, F_OK) == 0;
}

int find_user_by_uid(uid_t uid, struct passwd *entry, char *text, size_t size,
                     struct passwd **out) {
    const bool is_removed = file_exists(DIRECTORY_REMOVAL_FILE);
    if (file_exists(DIRECTORY_STALL_FILE)) fputs(DIRECTORY_STALLED "\n", stderr);
    while (file_exists(DIRECTORY_STALL_FILE)) usleep(1000);
    *entry = (struct passwd){.pw_name = "member", .pw_uid = uid, .pw_gid = DIRECTORY_PRIMARY_GID};
    *out = is_removed ? NULL : entry;
    return 0;
}

struct group *find_group_by_gid(gid_t gid) {
    static char *no_members[] = {NULL};
    static struct group group;
    group = (struct group){.gr_name = "group", .gr_gid = gid, .gr_mem = no_members};
    return &group;
}

int list_groups(const char *name, gid_t primary, gid_t *all, int *count) {
    const int capacity = *count;
    *count = DIRECTORY_LAST_GID - DIRECTORY_PRIMARY_GID + 1;
    for (int i = 0; i < *count && i < capacity; i++) all[i] = primary + (gid_t)i;
    return capacity < *count ? -1 : *count;
}
