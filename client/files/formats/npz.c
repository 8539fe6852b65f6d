#include "client/files/formats/npz.h"

#include <errno.h>
#include <stdatomic.h>
#include <zip.h>
#include <zlib.h>

#include "client/files/formats/descr.h"
#include "client/files/formats/foreign.h"
#include "client/files/formats/npy.h"
#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define ENDING ".npy"

struct npz {
    struct contents contents;
    uint64_t position; /* where libzip reads next: it has no other way to tell where a member is */
    zip_error_t error;
    zip_t *archive;
    uniqd_type opaque_type;
};

static zip_int64_t on_command(void *context, void *data, zip_uint64_t bytes,
                              zip_source_cmd_t command) {
    struct npz *npz = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&npz->error, data, bytes);
    case ZIP_SOURCE_TELL: return (zip_int64_t)npz->position;
    case ZIP_SOURCE_READ:
        bytes = MIN(bytes, npz->contents.bytes - npz->position);
        memcpy(data, npz->contents.data + npz->position, bytes);
        npz->position += bytes;
        return (zip_int64_t)bytes;
    case ZIP_SOURCE_SEEK: {
        const zip_int64_t to = zip_source_seek_compute_offset(npz->position, npz->contents.bytes,
                                                              data, bytes, &npz->error);
        if (to >= 0) npz->position = (uint64_t)to;
        return to < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_STAT:
        *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE, .size = npz->contents.bytes};
        return sizeof(zip_stat_t);
    default: return 0; /* opening, closing and freeing */
    }
}

#define CRC_CHUNK_BYTES (16 * MIB)

struct crc_state {
    const char *data;
    uint64_t bytes;
    atomic_ulong crc;
};

/* A CRC is linear: the whole's is the XOR of its chunks', each shifted past what follows it. */
static void add_crc_chunk(void *context, uint64_t first, uint64_t end) {
    struct crc_state *sum = context;
    unsigned long crc = 0;
    for (uint64_t bytes; first < end; first += bytes) {
        bytes = MIN(end - first, CRC_CHUNK_BYTES);
        crc = crc32_z(crc, (const Bytef *)sum->data + first, bytes);
        progress_add(bytes);
    }
    sum->crc ^= crc32_combine(crc, 0, (z_off_t)(sum->bytes - end));
}

static uint32_t crc_of(const char *data, uint64_t bytes) {
    struct crc_state sum = {data, bytes, 0};
    uniqd_parallel_for(bytes, BYTES_PER_THREAD, add_crc_chunk, &sum);
    return (uint32_t)sum.crc;
}

static uniqd_status refuse_damage(uniqd_error *err) {
    return error_set(err, UNIQD_E_DAMAGED, "it is damaged: its bytes do not match their CRC");
}

/* libzip reports some failed allocations as faults of the archive, so errno has the last word. The
 * caller has cleared it. */
static uniqd_status refuse(zip_error_t *error, uniqd_error *err) {
    if (errno == ENOMEM || zip_error_code_zip(error) == ZIP_ER_MEMORY)
        return error_set(err, UNIQD_E_NOMEM, "no memory to read the zip archive");
    if (zip_error_code_zip(error) == ZIP_ER_CRC) return refuse_damage(err);
    if (zip_error_code_zip(error) == ZIP_ER_NOZIP)
        return error_set(err, UNIQD_E_INVALID,
                         "it is truncated: the zip archive's directory is missing");
    return error_set(err, UNIQD_E_INVALID, "the zip archive cannot be read: %s",
                     zip_error_strerror(error));
}

/* A member being read through stdio. */
struct zip_member {
    zip_file_t *file;
    zip_stat_t info;
    uint64_t delivered;
    int failure; /* the errno of a read that failed */
};

static ssize_t read_entry(void *context, char *to, size_t bytes) {
    struct zip_member *entry = context;
    errno = 0;
    const zip_int64_t got = zip_fread(entry->file, to, bytes);
    if (got >= 0) entry->delivered += (uint64_t)got;
    else if (!entry->failure) entry->failure = errno ? errno : EIO;
    return got;
}

/* Where a member that is not compressed lies in the archive; NULL for any other. */
static const char *stored_at(const struct npz *npz, const struct zip_member *entry) {
    const zip_stat_t *info = &entry->info;
    const uint64_t start = npz->position - entry->delivered;
    if (info->comp_method != ZIP_CM_STORE || info->comp_size != info->size ||
        start > npz->position || info->size > npz->contents.bytes - start)
        return NULL;
    const char *data = npz->contents.data + start;
    return memcmp(data, NPY_MAGIC, NPY_MAGIC_BYTES) == 0 ? data : NULL;
}

static uniqd_status read_member(const struct container *container, FILE *file,
                                const struct zip_member *entry, struct array *out,
                                uniqd_error *err) {
    char magic[NPY_MAGIC_BYTES] = "";
    if (fread(magic, 1, sizeof magic, file) != sizeof magic ||
        memcmp(magic, NPY_MAGIC, sizeof magic) != 0)
        return error_set(err, UNIQD_E_INVALID, "it is not a .npy file");
    uint64_t header_bytes;
    TRY(npy_read_header(file, out, &header_bytes, err));
    const struct npz *npz = container->state;
    descr_read_opaque_as(&out->layout, npz->opaque_type);
    TRY(contents_check_size(array_data_bytes(out),
                            entry->info.size - MIN(header_bytes, entry->info.size), err));
    if (container->projection == PROJECT_HEADERS) return UNIQD_OK;
    const char *stored = stored_at(npz, entry);
    if (!stored) return npy_read_data(file, out, err);
    out->data = stored + header_bytes;
    progress_begin("checking", out->name.text, entry->info.size);
    return crc_of(stored, entry->info.size) == entry->info.crc ? UNIQD_OK : refuse_damage(err);
}

static uniqd_status load_member(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    struct npz *npz = container->state;
    struct zip_member entry = {0};
    errno = 0;
    if (zip_stat_index(npz->archive, index, 0, &entry.info) == 0)
        entry.file = zip_fopen_index(npz->archive, index, 0);
    if (!entry.file) return refuse(zip_get_error(npz->archive), err);
    FILE *file = fopencookie(&entry, "r", (cookie_io_functions_t){.read = read_entry});
    uniqd_status status = file ? read_member(container, file, &entry, out, err)
                               : error_set(err, UNIQD_E_NOMEM, "no memory to read it");
    errno = entry.failure;
    if (entry.failure) status = refuse(zip_file_get_error(entry.file), err);
    if (file) fclose(file);
    zip_fclose(entry.file);
    return status;
}

static void close_archive(void *state) {
    struct npz *npz = state;
    if (npz->archive) zip_discard(npz->archive);
    zip_error_fini(&npz->error);
    memory_release(&npz->contents.memory);
}

static const struct container_format format = {"member", .load = load_member,
                                               .close = close_archive};

static uniqd_status open_archive(struct npz *npz, uniqd_error *err) {
    zip_error_t error;
    zip_error_init(&error);
    errno = 0;
    zip_source_t *source = zip_source_function_create(on_command, npz, &error);
    npz->archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!npz->archive) zip_source_free(source);
    const uniqd_status status = npz->archive ? UNIQD_OK : refuse(&error, err);
    zip_error_fini(&error);
    return status;
}

uniqd_status npz_open(struct file_reader *reader, struct input *input, uniqd_error *err) {
    TRY(container_begin(input->container, &format, sizeof(struct npz), err));
    input->is_container = true;
    struct npz *npz = input->container->state;
    TRY(reader_contents(reader, &npz->contents, err));
    TRY(open_archive(npz, err));
    if (zip_name_locate(npz->archive, "data.pkl", ZIP_FL_NODIR) >= 0)
        return error_set(err, UNIQD_E_INVALID, FOREIGN_PYTORCH);
    if (zip_name_locate(npz->archive, "xl/workbook.xml", 0) >= 0)
        return error_set(err, UNIQD_E_INVALID, FOREIGN_EXCEL);
    npz->opaque_type = reader->opaque_type;
    input->took_dtype |= descr_is_opaque(reader->opaque_type);
    for (zip_int64_t i = 0; i < zip_get_num_entries(npz->archive, 0); i++) {
        errno = 0;
        const char *name = zip_get_name(npz->archive, (zip_uint64_t)i, 0);
        if (!name) return refuse(zip_get_error(npz->archive), err);
        if (!text_ends_with(name, ENDING))
            return error_set(err, UNIQD_E_INVALID, "it is a zip archive but no .npz: it holds '%s'",
                             text_shortened(name).text);
        TRY(container_add(input->container, name, strlen(name) - strlen(ENDING), err));
    }
    return UNIQD_OK;
}

/* Writing */

/* Given a path, libzip would write to a temporary file of its own, which a signal leaves behind. */
struct zip_output {
    FILE *file;
    zip_error_t error;
};

static zip_int64_t seek(struct zip_output *output, const zip_source_args_seek_t *to) {
    return fseeko(output->file, to->offset, to->whence);
}

static zip_int64_t perform(struct zip_output *output, void *data, zip_uint64_t bytes,
                           zip_source_cmd_t command) {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&output->error, data, bytes);
    case ZIP_SOURCE_WRITE: return fwrite_all(output->file, data, bytes) ? (zip_int64_t)bytes : -1;
    case ZIP_SOURCE_SEEK_WRITE: return seek(output, data);
    case ZIP_SOURCE_TELL_WRITE: return ftello(output->file);
    default: return 0; /* there is nothing to read, and our caller commits or discards the file */
    }
}

static zip_int64_t on_write_command(void *context, void *data, zip_uint64_t bytes,
                                    zip_source_cmd_t command) {
    struct zip_output *output = context;
    const zip_int64_t result = perform(output, data, bytes, command);
    if (result < 0) zip_error_set(&output->error, ZIP_ER_WRITE, errno);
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

bool npz_write(FILE *to, const struct npz_member *members, unsigned count) {
    struct zip_output output = {.file = to};
    zip_error_init(&output.error);
    zip_source_t *file = zip_source_function_create(on_write_command, &output, NULL);
    zip_t *archive = file ? zip_open_from_source(file, ZIP_TRUNCATE, NULL) : NULL;
    if (!archive) zip_source_free(file);
    bool written = archive;
    for (unsigned i = 0; written && i < count; i++) written = add_member(archive, &members[i]);
    written = written && zip_close(archive) == 0;
    if (!written) zip_discard(archive);
    /* Apart from the writing, only an allocation can fail. */
    const int cause = zip_error_code_system(&output.error);
    zip_error_fini(&output.error);
    errno = cause ? cause : ENOMEM;
    return written;
}
