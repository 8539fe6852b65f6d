#include "tests/bench/folder.h"

#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/util/error.h"

uniqd_status folder_make(char path[FOLDER_BYTES], uniqd_error *err) {
    static const char name[] = "/uniqd-bench-XXXXXX";
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent || strlen(parent) + sizeof name > FOLDER_BYTES) parent = "/tmp";
    snprintf(path, FOLDER_BYTES, "%s%s", parent, name);
    if (mkdtemp(path)) return UNIQD_OK;
    path[0] = '\0';
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a folder in %s", parent);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    return remove(path);
}

void folder_remove(const char *path) {
    if (*path) nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

uniqd_status sibling_path(const char *name, char path[PATH_MAX], uniqd_error *err) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot find this program's folder");
    snprintf(path, PATH_MAX, "%s/%s", dirname(self), name);
    return UNIQD_OK;
}
