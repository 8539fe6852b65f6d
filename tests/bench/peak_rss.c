#include "tests/bench/peak_rss.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/settings.h"

static uniqd_status open_entry(pid_t pid, const char *name, const char *mode, FILE **out,
                               uniqd_error *err) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    *out = fopen(path, mode);
    return *out ? UNIQD_OK : error_from_errno(err, CANNOT_RUN_HERE, "cannot open %s", path);
}

uniqd_status peak_rss_read(pid_t pid, uint64_t *bytes, uniqd_error *err) {
    FILE *status;
    TRY(open_entry(pid, "status", "re", &status, err));
    const char *kibibytes = NULL;
    char line[256];
    while (!kibibytes && fgets(line, sizeof line, status)) kibibytes = after_prefix(line, "VmHWM:");
    fclose(status);
    if (!kibibytes) return error_set(err, CANNOT_RUN_HERE, "this kernel does not give peaks");
    *bytes = strtoull(kibibytes, NULL, 10) * KIB;
    return UNIQD_OK;
}

uniqd_status peak_rss_reset(pid_t pid, uint64_t *bytes, uniqd_error *err) {
    FILE *requests;
    TRY(open_entry(pid, "clear_refs", "we", &requests, err));
    fputs("5", requests); /* see proc(5) */
    if (fclose(requests) != 0) return error_from_errno(err, CANNOT_RUN_HERE, "cannot reset a peak");
    return peak_rss_read(pid, bytes, err);
}
