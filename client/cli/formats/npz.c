#include "client/cli/formats/npz.h"

#include <errno.h>
#include <zip.h>

#include "client/cli/formats/crc.h"
#include "client/cli/formats/npy.h"
#include "client/cli/progress.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define ENDING ".npy"

struct npz {
    struct contents contents;
    uint64_t position; /* where libzip reads next: it has no other way to tell where a member is */
    zip_error_t error;
    zip_t *archive;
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
struct entry {
    zip_file_t *file;
    zip_stat_t facts;
    uint64_t delivered;
    int failure; /* the errno of a read that failed */
};

static ssize_t read_entry(void *context, char *to, size_t bytes) {
    struct entry *entry = context;
    errno = 0;
    const zip_int64_t got = zip_fread(entry->file, to, bytes);
    if (got >= 0) entry->delivered += (uint64_t)got;
    else if (!entry->failure) entry->failure = errno ? errno : EIO;
    return got;
}

/* Where a member that is not compressed lies in the archive; NULL for any other. */
static const char *stored_at(const struct npz *npz, const struct entry *entry) {
    const zip_stat_t *facts = &entry->facts;
    const uint64_t start = npz->position - entry->delivered;
    if (facts->comp_method != ZIP_CM_STORE || facts->comp_size != facts->size ||
        start > npz->position || facts->size > npz->contents.bytes - start)
        return NULL;
    const char *data = npz->contents.data + start;
    return memcmp(data, NPY_MAGIC, NPY_MAGIC_BYTES) == 0 ? data : NULL;
}

static uniqd_status read_member(const struct container *container, FILE *file,
                                const struct entry *entry, struct array *out, uniqd_error *err) {
    char magic[NPY_MAGIC_BYTES] = "";
    if (fread(magic, 1, sizeof magic, file) != sizeof magic ||
        memcmp(magic, NPY_MAGIC, sizeof magic) != 0)
        return error_set(err, UNIQD_E_INVALID, "it is not a .npy file");
    uint64_t header_bytes;
    TRY(npy_read_header(file, out, &header_bytes, err));
    TRY(npy_check_size(out, entry->facts.size - MIN(header_bytes, entry->facts.size), err));
    if (container->appetite == WANTS_HEADERS) return UNIQD_OK;
    const char *stored = stored_at(container->state, entry);
    if (!stored) return npy_read_data(file, out, err);
    out->data = stored + header_bytes;
    progress_begin("checking", out->name.text, entry->facts.size);
    return crc_of(stored, entry->facts.size) == entry->facts.crc ? UNIQD_OK : refuse_damage(err);
}

static uniqd_status load_member(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    struct npz *npz = container->state;
    struct entry entry = {0};
    errno = 0;
    if (zip_stat_index(npz->archive, index, 0, &entry.facts) == 0)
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

uniqd_status npz_open(struct opened *opened, struct input *input, uniqd_error *err) {
    TRY(container_begin(input->container, &format, sizeof(struct npz), err));
    input->is_container = true;
    struct npz *npz = input->container->state;
    TRY(opened_contents(opened, &npz->contents, err));
    TRY(open_archive(npz, err));
    for (zip_int64_t i = 0; i < zip_get_num_entries(npz->archive, 0); i++) {
        errno = 0;
        const char *name = zip_get_name(npz->archive, (zip_uint64_t)i, 0);
        if (!name) return refuse(zip_get_error(npz->archive), err);
        if (text_ends_with(name, "data.pkl"))
            return error_set(
                err, UNIQD_E_INVALID,
                "it is a PyTorch pickle, which is not supported; save it as .safetensors");
        if (!text_ends_with(name, ENDING))
            return error_set(err, UNIQD_E_INVALID, "it is a zip archive but no .npz: it holds '%s'",
                             text_shortened(name).text);
        TRY(container_add(input->container, name, strlen(name) - strlen(ENDING), err));
    }
    return UNIQD_OK;
}
