#include "client/cli/formats/input.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/formats/npy.h"
#include "proto/base.h"
#include "proto/error.h"

#define RECODED "it is Unicode text, not a .npy file; if it was one, copy it again in binary mode"

/* A format is known by its first bytes, and either read or refused by name. */
static const struct format {
    const char *magic;
    uniqd_status (*read_header)(FILE *file, struct array *out, uniqd_error *err);
    const char *refusal;
} formats[] = {
    {NPY_MAGIC, .read_header = npy_read_header},
    {"PK\x03\x04", .refusal = "it is an .npz or another zip archive, which is not supported; "
                              "pipe a member in: unzip -p FILE NAME.npy | uniqctl COMMAND -"},
    {"\x1f\x8b",
     .refusal = "it is compressed with gzip; pipe it in: zcat FILE | uniqctl COMMAND -"},
    {"\xef\xbb\xbf", .refusal = RECODED},
    {"\xff\xfe", .refusal = RECODED},
    {"versio", .refusal = "it is not a .npy file; if it is a Git LFS pointer, run: git lfs pull"},
    {"", .refusal = "it is not a .npy file, the only format supported: it does not start with "
                    "\\x93NUMPY"},
};

static uniqd_status read_header(FILE *file, struct array *out, uniqd_error *err) {
    char start[NPY_MAGIC_BYTES + 1] = {0};
    const size_t got = fread(start, 1, NPY_MAGIC_BYTES, file);
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
    if (!got) return error_set(err, UNIQD_E_INVALID, "it is empty");
    const struct format *format = formats;
    while (strncmp(start, format->magic, strlen(format->magic)) != 0) format++;
    if (format->refusal) return error_set(err, UNIQD_E_INVALID, "%s", format->refusal);
    return format->read_header(file, out, err);
}

/* Surplus is refused too: answering for a part of a file in silence would mislead. */
static uniqd_status check_size(uint64_t promised, uint64_t present, uniqd_error *err) {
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

static uniqd_status read_data(FILE *file, uint64_t bytes, struct array *array, uniqd_error *err) {
    if (bytes > memory_installed())
        return error_set(err, UNIQD_E_LIMIT,
                         "its header promises %s of data, more than memory holds; only a file "
                         "that can be mapped may be so large",
                         text_bytes(bytes).text);
    TRY(memory_reserve(bytes + 1, &array->memory, err));
    array->data = array->memory.start;
    const size_t got = fread(array->memory.start, 1, bytes + 1, file);
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
    return check_size(bytes, got, err);
}

static uniqd_status load(FILE *file, struct array *array, uniqd_error *err) {
    if (isatty(fileno(file)))
        return error_set(err, UNIQD_E_INVALID, "it is a terminal; pipe a .npy file in");
    TRY(read_header(file, array, err));
    const uint64_t bytes = array->length * array->stride;
    const off_t offset = ftello(file);
    struct stat facts;
    if (offset < 0 || fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode))
        return read_data(file, bytes, array, err);

    TRY(check_size(bytes, (uint64_t)MAX(facts.st_size - offset, 0), err));
    /* Some network and user-space file systems cannot map. */
    if (memory_map(fileno(file), (uint64_t)facts.st_size, array->name.text, &array->memory, err))
        return read_data(file, bytes, array, err);
    array->data = array->memory.start + offset;
    return UNIQD_OK;
}

static uniqd_status pick(struct array *array, const char *fields, uniqd_error *err) {
    uint32_t skipped;
    TRY(layout_pick(&array->layout, fields, &skipped, err));
    if (array->length) array->data += skipped;
    return UNIQD_OK;
}

bool input_is_standard(const char *argument) {
    return argument[0] == '-' && (!argument[1] || argument[1] == ':');
}

/* Paths and fields may both have colons in them, so the path is the longest start that exists. */
static const char *split(const char *argument, char path[PATH_MAX]) {
    if (input_is_standard(argument)) return argument[1] ? argument + 2 : NULL;
    snprintf(path, PATH_MAX, "%s", argument);
    while (access(path, F_OK) != 0 && strchr(path, ':')) *strrchr(path, ':') = '\0';
    const char *end = argument + strlen(path);
    return *end == ':' && access(path, F_OK) == 0 ? end + 1 : NULL;
}

uniqd_status input_load(const char *argument, struct array *out, uniqd_error *err) {
    char path[PATH_MAX];
    const bool standard = input_is_standard(argument);
    const char *fields = split(argument, path);
    *out = (struct array){.name = text_shortened(standard ? "standard input" : argument)};
    FILE *file = standard ? stdin : fopen(fields ? path : argument, "rbe");
    if (!file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s", out->name.text);
    uniqd_error cause;
    uniqd_status status = load(file, out, &cause);
    if (!standard) fclose(file);
    if (status == UNIQD_OK && fields) status = pick(out, fields, &cause);
    if (status != UNIQD_OK) error_format(err, "%s: %s", out->name.text, cause.message);
    return status;
}
