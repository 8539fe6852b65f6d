#include "client/cli/formats/opened.h"

#include <sys/stat.h>

#include "client/cli/write.h"
#include "proto/util/error.h"

uniqd_status opened_take(struct opened *opened, size_t bytes, uniqd_error *err) {
    opened->taken += fread(opened->start + opened->taken, 1, bytes - opened->taken, opened->file);
    return ferror(opened->file) ? error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it")
                                : UNIQD_OK;
}

bool opened_map(const struct opened *opened, uint64_t used, struct contents *out) {
    const off_t at = ftello(opened->file);
    struct stat facts;
    if (at < (off_t)used || fstat(fileno(opened->file), &facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_size < at)
        return false;
    /* Some network and user-space file systems cannot map. */
    if (memory_map(fileno(opened->file), (uint64_t)facts.st_size, opened->name, &out->memory, NULL))
        return false;
    out->data = out->memory.start + at - used;
    out->bytes = (uint64_t)(facts.st_size - at) + used;
    return true;
}

static uniqd_status copy_rest(struct opened *opened, int fd, uint64_t *bytes, uniqd_error *err) {
    char piece[64 * KIB];
    progress_begin("reading", opened->name, 0);
    bool written = write_all(fd, opened->start, *bytes = opened->taken);
    while (written && !feof(opened->file)) {
        const size_t got = fread(piece, 1, sizeof piece, opened->file);
        if (ferror(opened->file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
        written = write_all(fd, piece, got);
        *bytes += got;
    }
    return written ? UNIQD_OK
                   : error_from_errno(err, UNIQD_E_SYSTEM,
                                      "cannot copy it to a temporary file (TMPDIR)");
}

uniqd_status opened_contents(struct opened *opened, struct contents *out, uniqd_error *err) {
    *out = (struct contents){.data = ""};
    if (!opened->taken || opened_map(opened, opened->taken, out)) return UNIQD_OK;
    int fd;
    TRY(memory_open_temporary(&fd, err));
    uniqd_status status = copy_rest(opened, fd, &out->bytes, err);
    if (status == UNIQD_OK) status = memory_map(fd, out->bytes, opened->name, &out->memory, err);
    close(fd);
    out->data = out->memory.start;
    return status;
}

/* Surplus is refused too: answering for a part of a file in silence would mislead. */
uniqd_status contents_check_size(uint64_t promised, uint64_t present, uniqd_error *err) {
    if (present == promised) return UNIQD_OK;
    if (present < promised)
        return error_set(err, UNIQD_E_INVALID,
                         "it is truncated: its header promises %s of data, but it has %s",
                         text_counted(promised, "byte").text, text_grouped(present).text);
    return error_set(err, UNIQD_E_INVALID,
                     "it goes on after the %s of data that its header promises: it is damaged, or "
                     "holds several arrays",
                     text_counted(promised, "byte").text);
}
