#include "client/files/formats/reader.h"

#include <sys/stat.h>

#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/util/error.h"

uniqd_status reader_open_in(struct file_reader *reader, const char *folder, size_t folder_bytes,
                            const char *name, char path[PATH_MAX], uniqd_error *err) {
    const char *slash = folder_bytes && folder[folder_bytes - 1] != '/' ? "/" : "";
    if (snprintf(path, PATH_MAX, "%.*s%s%s", (int)folder_bytes, folder, slash, name) >= PATH_MAX)
        return error_set(err, UNIQD_E_LIMIT, "its path is too long");
    reader->path = reader->name = path;
    reader->file = fopen(path, "rbe");
    if (!reader->file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open it");
    const uniqd_status status = reader_take(reader, START_BYTES, err);
    if (status != UNIQD_OK) fclose(reader->file);
    return status;
}

bool reader_has_ending(const struct file_reader *reader, const char *const *endings) {
    for (; *endings; endings++)
        if (text_ends_with(reader->path, *endings)) return true;
    return false;
}

uniqd_status reader_take(struct file_reader *reader, size_t bytes, uniqd_error *err) {
    reader->taken += fread(reader->start + reader->taken, 1, bytes - reader->taken, reader->file);
    return ferror(reader->file) ? error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it")
                                : UNIQD_OK;
}

bool reader_map(const struct file_reader *reader, uint64_t used, struct contents *out) {
    const off_t at = ftello(reader->file);
    struct stat info;
    if (at < (off_t)used || fstat(fileno(reader->file), &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size < at)
        return false;
    /* Some network and user-space file systems cannot map. */
    if (memory_map(fileno(reader->file), (uint64_t)info.st_size, reader->name, &out->memory, NULL))
        return false;
    out->data = out->memory.start + at - used;
    out->bytes = (uint64_t)(info.st_size - at) + used;
    return true;
}

static uniqd_status copy_rest(struct file_reader *reader, int fd, uint64_t *bytes,
                              uniqd_error *err) {
    char chunk[64 * KIB];
    progress_begin("reading", reader->name, 0);
    bool written = write_all(fd, reader->start, *bytes = reader->taken);
    while (written && !feof(reader->file)) {
        const size_t got = fread(chunk, 1, sizeof chunk, reader->file);
        if (ferror(reader->file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
        written = write_all(fd, chunk, got);
        *bytes += got;
    }
    return written ? UNIQD_OK
                   : error_from_errno(err, UNIQD_E_SYSTEM,
                                      "cannot copy it to a temporary file (TMPDIR)");
}

uniqd_status reader_contents(struct file_reader *reader, struct contents *out, uniqd_error *err) {
    *out = (struct contents){.data = ""};
    if (!reader->taken || reader_map(reader, reader->taken, out)) return UNIQD_OK;
    int fd;
    TRY(memory_open_temporary(&fd, err));
    uniqd_status status = copy_rest(reader, fd, &out->bytes, err);
    if (status == UNIQD_OK) status = memory_map(fd, out->bytes, reader->name, &out->memory, err);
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
