#include "client/cli/formats/input.h"

#include <limits.h>
#include <unistd.h>

#include "client/cli/formats/checkpoint.h"
#include "client/cli/formats/named.h"
#include "client/cli/formats/npy.h"
#include "client/cli/formats/npz.h"
#include "client/cli/formats/raw.h"
#include "client/cli/formats/tabular.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

typedef uniqd_status reader(struct opened *opened, struct input *input, uniqd_error *err);

static uniqd_status npy_open(struct opened *opened, struct input *input, uniqd_error *err) {
    struct array *array = input->array;
    uint64_t header_bytes;
    TRY(npy_read_header(opened->file, array, &header_bytes, err));
    struct contents contents;
    if (!opened_map(opened, 0, &contents)) return npy_read_data(opened->file, array, err);
    array->memory = contents.memory;
    array->data = contents.data;
    return npy_check_size(array, contents.bytes, err);
}

#define RECODED "it is a .npy file that was saved as Unicode text; copy it again in binary mode"
#define PIPE_IT(how, tool)                                                                         \
    "it is compressed with " how "; pipe it in: " tool " FILE | uniqctl COMMAND -"

/* What is known by its first bytes, and refused by name. Raw numbers can start with anything, so
 * --dtype overrules these, unless the file's name agrees with them. */
static const struct {
    const char *magic, *ending, *message;
} refusals[] = {
    {"\x1f\x8b", ".gz", PIPE_IT("gzip", "zcat")},
    {"\x28\xb5\x2f\xfd", ".zst", PIPE_IT("zstd", "zstdcat")},
    {"\xfd"
     "7zXZ",
     ".xz", PIPE_IT("xz", "xzcat")},
    {"\xef\xbb\xbf\xc2\x93NUMPY", ".npy", RECODED},
    {"\xff\xfe\x93", ".npy", RECODED},
    {"\x89HDF\r\n", ".h5", "it is HDF5, which is not supported"},
    {"PAR1\x15", ".parquet", "it is Parquet, which is not supported"},
    {"version https://git-lfs", "", "it is a Git LFS pointer; run: git lfs pull"},
};

static bool has_ending(const struct opened *opened, const char *const *endings) {
    for (; *endings; endings++)
        if (text_ends_with(opened->path, *endings)) return true;
    return false;
}

#define HAS_ENDING(opened, ...) has_ending(opened, (const char *const[]){__VA_ARGS__, NULL})

static bool starts_as_text(const struct opened *opened) {
    for (size_t i = 0; i < opened->taken; i++) {
        const char byte = opened->start[i];
        if ((unsigned char)byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') return false;
    }
    return true;
}

static bool is_raw(const struct opened *opened) {
    if (HAS_ENDING(opened, ".csv", ".tsv", ".tab", ".txt")) return false;
    const struct read_options *options = opened->options;
    if (!options->dtype) /* the reader of tables has the better message for UTF-16 */
        return memchr(opened->start, 0, opened->taken) && !after_prefix(opened->start, "\xff\xfe");
    if (opened->selector) return false;
    return options->offset || HAS_ENDING(opened, ".bin", ".raw") || !starts_as_text(opened) ||
           !strpbrk(opened->start, "0123456789\n");
}

static bool is_safetensors(const struct opened *opened) {
    return HAS_ENDING(opened, ".safetensors") || memcmp(opened->start + 4, "\0\0\0\0{\"", 6) == 0;
}

static uniqd_status recognise(struct opened *opened, reader **out, uniqd_error *err) {
    *out = npy_open;
    TRY(opened_take(opened, NPY_MAGIC_BYTES, err));
    if (after_prefix(opened->start, NPY_MAGIC)) return UNIQD_OK;
    TRY(opened_take(opened, START_BYTES, err));
    const bool has_dtype = opened->options->dtype;
    if (!opened->taken && (!has_dtype || HAS_ENDING(opened, ".npy", ".npz")))
        return error_set(err, UNIQD_E_INVALID, "it is empty");
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (after_prefix(opened->start, refusals[i].magic) &&
            (!has_dtype || HAS_ENDING(opened, refusals[i].ending)))
            return error_set(err, UNIQD_E_INVALID, "%s", refusals[i].message);
    if (after_prefix(opened->start, "PK\3\4") || after_prefix(opened->start, "PK\5\6"))
        *out = npz_open;
    else if (is_safetensors(opened)) *out = checkpoint_open_file;
    else if (HAS_ENDING(opened, ".json")) *out = checkpoint_open_index;
    else if (HAS_ENDING(opened, ".npy", ".npz"))
        return error_set(err, UNIQD_E_INVALID, "it is not a %s file: it does not start as one",
                         strrchr(opened->path, '.'));
    else *out = is_raw(opened) ? raw_open : tabular_open;
    return UNIQD_OK;
}

/* --dtype i64 asks for the counts behind times. */
static void forget_times(struct input *input, const char *dtype) {
    struct field wanted;
    if (input->took_dtype || !dtype || !raw_parse_dtype(dtype, &wanted) ||
        wanted.type != UNIQD_I64 || *wanted.code)
        return;
    for (unsigned i = 0; i < input->array->layout.count; i++) {
        struct field *field = &input->array->layout.fields[i];
        if (!field_is_time(field)) continue;
        *field->code = '\0';
        input->took_dtype = true;
    }
}

/* What follows the reading of any source, which ended with that status and cause. */
static uniqd_status select_in(struct input *input, const char *selector, uniqd_status status,
                              uniqd_error *cause, uniqd_error *err) {
    if (status == UNIQD_OK && selector && !input->is_container)
        status = array_pick(input->array, selector, cause);
    if (status != UNIQD_OK)
        return error_set(err, status, "%s: %s", input->array->name.text, cause->message);
    if (!selector || !input->is_container) return UNIQD_OK;
    input->is_container = false;
    if (input->container->appetite == WANTS_ALL || input->container->format->guesses_types)
        input->container->appetite = WANTS_SOME;
    return container_pick(input->container, selector, input->array, err);
}

uniqd_status input_read(struct opened *opened, struct input *input, uniqd_error *err) {
    reader *read;
    uniqd_error cause;
    uniqd_status status = recognise(opened, &read, &cause);
    if (status == UNIQD_OK) status = read(opened, input, &cause);
    return select_in(input, opened->selector, status, &cause, err);
}

bool input_is_standard(const char *argument) {
    return argument[0] == '-' && (!argument[1] || argument[1] == ':');
}

bool input_is_named(const char *argument) { return argument[0] == '@'; }

/* Paths and selectors may both have colons in them, so the path is the longest start that exists.
 */
static const char *split(const char *argument, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s", argument);
    if (input_is_standard(argument) || input_is_named(argument)) *strchrnul(path, ':') = '\0';
    else
        while (access(path, F_OK) != 0 && strchr(path, ':')) *strrchr(path, ':') = '\0';
    const char *end = argument + strlen(path);
    return *end == ':' ? end + 1 : NULL;
}

static uniqd_status open_file(struct opened *opened, struct input *input, uniqd_error *err) {
    opened->file = *opened->path ? fopen(opened->path, "rbe") : stdin;
    if (!opened->file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s", opened->name);
    const uniqd_status status =
        isatty(fileno(opened->file))
            ? error_set(err, UNIQD_E_INVALID, "%s is a terminal; pipe numbers or a file in",
                        opened->name)
            : input_read(opened, input, err);
    if (*opened->path) fclose(opened->file);
    return status;
}

uniqd_status input_open(const char *argument, const struct read_options *options,
                        uniqd_client *client, struct input *input, uniqd_error *err) {
    if (!*argument) return error_set(err, UNIQD_E_INVALID, "a file's name is empty");
    char path[PATH_MAX];
    const char *selector = split(argument, path);
    const bool standard = input_is_standard(argument);
    input->array->name = text_shortened(standard ? "standard input" : argument);
    input->container->name = text_shortened(standard ? "-" : path);
    if (input_is_named(argument)) {
        uniqd_error cause;
        TRY(select_in(input, selector, named_open(client, path + 1, input, &cause), &cause, err));
    } else {
        const struct phrase name = input->array->name;
        struct opened opened = {.path = standard ? "" : path, name.text, selector, options};
        TRY(open_file(&opened, input, err));
    }
    forget_times(input, options->dtype);
    return UNIQD_OK;
}

uniqd_status input_require_array(struct input *input, uniqd_error *err) {
    if (!input->is_container) return UNIQD_OK;
    input->is_container = false;
    return container_pick(input->container, NULL, input->array, err);
}
