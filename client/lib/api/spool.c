#include "client/lib/api/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/util/error.h"
#include "proto/wire/member.h"

struct spool {
    uniqd_member member; /* each child's data is the mapping of its file */
    struct allocations *parts;
    uint64_t length; /* so far */
    uint32_t file_count;
    struct spool_file {
        int fd;
        uint64_t bytes;
    } files[UNIQD_MAX_FIELDS];
};

static uniqd_array *child_of(struct spool *spool, uint32_t index) {
    return (uniqd_array *)&spool->member.array.children[index];
}

static const char *folder(void) {
    const char *named = secure_getenv("TMPDIR");
    return named && *named ? named : P_tmpdir;
}

static uniqd_status refuse_file(uniqd_error *err) {
    const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_from_errno(err, is_full ? UNIQD_E_DISK_FULL : UNIQD_E_SYSTEM,
                            "cannot keep the parts of a zip in %s (TMPDIR)", quote(folder()).text);
}

static uniqd_status add_file(struct spool *spool, uniqd_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/uniqd-XXXXXX", folder());
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) return refuse_file(err);
    unlink(path);
    spool->files[spool->file_count++].fd = fd;
    return UNIQD_OK;
}

uniqd_status spool_new(const Uniqd__Member *message, struct spool **out, uniqd_error *err) {
    struct spool *spool = *out = calloc(1, sizeof *spool);
    if (!spool) return error_set(err, UNIQD_E_NOMEM, "no memory for a put");
    TRY(member_decode(message, &spool->member, &spool->parts, err));
    const uniqd_record *record = spool->member.array.record;
    for (uint32_t i = 0; i < record->field_count; i++) {
        uniqd_array *child = child_of(spool, i);
        child->offset = 0;
        if (record->fields[i].type == UNIQD_TEXT) child->length = 0;
        if (record->fields[i].type == UNIQD_OFFSETS) child->type = UNIQD_I64;
        TRY(add_file(spool, err));
    }
    return UNIQD_OK;
}

static void unmap_file(struct spool *spool, uint32_t index) {
    uniqd_array *child = child_of(spool, index);
    if (child->data) munmap(child->data, spool->files[index].bytes);
    child->data = NULL;
}

void spool_free(struct spool *spool) {
    if (!spool) return;
    for (uint32_t i = 0; i < spool->file_count; i++) {
        unmap_file(spool, i);
        close(spool->files[i].fd);
    }
    allocations_free(spool->parts);
    free(spool);
}

/* The blocks are allocated first, since a write to a mapping cannot report a full disk. */
static uniqd_status grow_file(struct spool *spool, uint32_t index, uint64_t bytes,
                              uniqd_error *err) {
    struct spool_file *file = &spool->files[index];
    if (bytes <= file->bytes) return UNIQD_OK;
    do errno = posix_fallocate(file->fd, (off_t)file->bytes, (off_t)(bytes - file->bytes));
    while (errno == EINTR);
    if (errno) return refuse_file(err);
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (data == MAP_FAILED) return refuse_file(err);
    unmap_file(spool, index);
    child_of(spool, index)->data = data;
    file->bytes = bytes;
    return UNIQD_OK;
}

static uniqd_status append(struct spool *spool, struct zip_reader *reader, uniqd_job copy,
                           uniqd_error *err) {
    const uniqd_array *whole = &spool->member.array;
    uniqd_array children[UNIQD_MAX_FIELDS];
    uint64_t text_starts[UNIQD_MAX_FIELDS];
    for (uint32_t i = 0; i < spool->file_count; i++) {
        uniqd_array *child = child_of(spool, i);
        text_starts[i] = child->length;
        if (whole->record->fields[i].type == UNIQD_TEXT)
            child->length += reader->zip.children[i].length;
        const uint64_t length = zip_child_length(whole, i, spool->length + reader->zip.length);
        TRY(grow_file(spool, i, length * element_size(child), err));
        children[i] = zip_child_slice(whole, i, spool->length, reader->zip.length);
    }
    spool->length += reader->zip.length;
    copy.input = reader->zip;
    copy.output = uniqd_zip(whole->record, children);
    return zip_reader_copy(reader, &copy, text_starts, &(uniqd_result){0}, err);
}

uniqd_status spool_add(struct spool *spool, uniqd_client *client, const uniqd_array *zip,
                       const uniqd_job *copy, uniqd_error *err) {
    if (!array_is_zip(zip) || !have_same_fields(zip->record, spool->member.array.record))
        return error_set(err, UNIQD_E_INVALID,
                         "the member is a zip, so each part must be one with the same fields");
    if (zip->length > spool_lacks(spool))
        return error_set(err, UNIQD_E_INVALID,
                         "the member %s has %" PRIu64 " elements more than its shape holds",
                         quote(spool->member.name).text, zip->length - spool_lacks(spool));
    struct zip_reader reader;
    uniqd_status status = zip_reader_open(&reader, client, zip, err);
    if (status == UNIQD_OK) status = append(spool, &reader, *copy, err);
    zip_reader_close(&reader);
    return status;
}

uint64_t spool_lacks(const struct spool *spool) {
    return spool->member.array.length - spool->length;
}

const uniqd_member *spool_member(const struct spool *spool) { return &spool->member; }
