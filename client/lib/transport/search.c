#include "client/lib/transport/search.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/util/error.h"

#define SYSTEM_REMEDY "see `systemctl status uniqd`"

static const char *path_at(const struct search *search, enum search_place place) {
    return search->addresses[place] + strlen(LOCAL_SCHEME);
}

void search_init(struct search *search) {
    char user_dir[PATH_MAX];
    user_runtime_dir(user_dir, sizeof user_dir);
    const char *const dirs[] = {[SEARCH_USER] = user_dir, [SEARCH_SYSTEM] = SYSTEM_RUNTIME_DIR};
    for (enum search_place place = 0; place < SEARCH_PLACES; place++)
        snprintf(search->addresses[place], sizeof search->addresses[place],
                 LOCAL_SCHEME "%s/" LOCAL_SOCKET_NAME, dirs[place]);
}

const char *search_from(const struct search *search, enum search_place first) {
    struct stat info;
    for (enum search_place place = first; place < SEARCH_PLACES; place++)
        if (lstat(path_at(search, place), &info) == 0) return search->addresses[place];
    return NULL;
}

const char *search_shadowed(const struct search *search, const char *address) {
    if (address != search->addresses[SEARCH_USER]) return NULL;
    const char *other = search_from(search, SEARCH_SYSTEM);
    return other && strcmp(other, address) != 0 ? other : NULL;
}

void search_explain(const struct search *search, uniqd_error *err) {
    const char *path = path_at(search, SEARCH_USER);
    const int dir_length = (int)(strlen(path) - strlen("/" LOCAL_SOCKET_NAME));
    error_format(err, "none was found in %.*s or " SYSTEM_RUNTIME_DIR "; " SYSTEM_REMEDY,
                 MIN(dir_length, 120), path);
}

/* ipc:// lies in the same folder as unix://. */
static bool is_in_folder(const struct search *search, enum search_place place,
                         const char *address) {
    const char *path = path_at(search, place), *scheme_end = strstr(address, "://");
    return scheme_end &&
           strncmp(scheme_end + strlen("://"), path, strlen(path) - strlen(LOCAL_SOCKET_NAME)) == 0;
}

const char *search_remedy(const struct search *search, const char *address) {
    if (is_in_folder(search, SEARCH_SYSTEM, address)) return SYSTEM_REMEDY;
    if (is_in_folder(search, SEARCH_USER, address)) return "see `systemctl --user status uniqd`";
    return "check that the daemon is running there, and read its log";
}
