#include "client/cli/output/npz_write.h"

#include <zip.h>

#include "client/cli/write.h"

/* Given a path, libzip would write to a temporary file of its own, which a signal leaves behind. */
struct sink {
    int fd;
    zip_error_t error;
};

static zip_int64_t seek(struct sink *sink, const zip_source_args_seek_t *to) {
    return lseek(sink->fd, to->offset, to->whence) < 0 ? -1 : 0;
}

static zip_int64_t perform(struct sink *sink, void *data, zip_uint64_t bytes,
                           zip_source_cmd_t command) {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&sink->error, data, bytes);
    case ZIP_SOURCE_WRITE: return write_all(sink->fd, data, bytes) ? (zip_int64_t)bytes : -1;
    case ZIP_SOURCE_SEEK_WRITE: return seek(sink, data);
    case ZIP_SOURCE_TELL_WRITE: return lseek(sink->fd, 0, SEEK_CUR);
    default: return 0; /* there is nothing to read, and our caller commits or discards the file */
    }
}

static zip_int64_t on_command(void *context, void *data, zip_uint64_t bytes,
                              zip_source_cmd_t command) {
    struct sink *sink = context;
    const zip_int64_t result = perform(sink, data, bytes, command);
    if (result < 0) zip_error_set(&sink->error, ZIP_ER_WRITE, errno);
    return result;
}

static bool add_member(zip_t *archive, const struct npz_member *member) {
    const zip_buffer_fragment_t parts[] = {
        {(zip_uint8_t *)member->header.data, member->header.bytes},
        {(zip_uint8_t *)member->data, member->bytes}};
    char name[UNIQD_MAX_MEMBER_NAME + sizeof ".npy"];
    snprintf(name, sizeof name, "%s.npy", member->name);
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, member->bytes ? 2 : 1, 0);
    const zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0) zip_source_free(source);
    return index >= 0 &&
           zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0;
}

bool npz_write(int fd, const struct npz_member *members, unsigned count) {
    struct sink sink = {.fd = fd};
    zip_error_init(&sink.error);
    zip_source_t *file = zip_source_function_create(on_command, &sink, NULL);
    zip_t *archive = file ? zip_open_from_source(file, ZIP_TRUNCATE, NULL) : NULL;
    if (!archive) zip_source_free(file);
    bool written = archive;
    for (unsigned i = 0; written && i < count; i++) written = add_member(archive, &members[i]);
    written = written && zip_close(archive) == 0;
    if (!written) zip_discard(archive);
    /* Apart from the writing, only an allocation can fail. */
    const int cause = zip_error_code_system(&sink.error);
    zip_error_fini(&sink.error);
    errno = cause ? cause : ENOMEM;
    return written;
}
