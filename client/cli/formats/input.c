#include "client/cli/formats/input.h"

#include <limits.h>
#include <unistd.h>

#include "client/cli/formats/named.h"
#include "client/cli/formats/raw.h"
#include "client/cli/formats/tabular.h"
#include "client/files/formats/npy.h"
#include "client/files/formats/npz.h"
#include "client/files/formats/safetensors.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define RECODED "it is a .npy file that was saved as Unicode text; copy it again in binary mode"
#define PIPE_IT(how, tool)                                                                         \
    "it is compressed with " how "; pipe it in: " tool " FILE | uniqctl COMMAND -"

/* Unsupported formats, known by their magic bytes. Raw numbers can start with anything, so
 * --dtype overrides a row unless the extension matches too. */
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

static bool has_ending(const struct file_reader *reader, const char *const *endings) {
    for (; *endings; endings++)
        if (text_ends_with(reader->path, *endings)) return true;
    return false;
}

#define HAS_ENDING(reader, ...) has_ending(reader, (const char *const[]){__VA_ARGS__, NULL})

static bool starts_as_text(const struct file_reader *reader) {
    for (size_t i = 0; i < reader->taken; i++) {
        const char byte = reader->start[i];
        if ((unsigned char)byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') return false;
    }
    return true;
}

static bool is_raw(const struct file_reader *reader) {
    if (HAS_ENDING(reader, ".csv", ".tsv", ".tab", ".txt")) return false;
    const struct read_options *options = reader->options;
    if (!options->dtype) /* the reader of tables has the better message for UTF-16 */
        return memchr(reader->start, 0, reader->taken) && !after_prefix(reader->start, "\xff\xfe");
    if (reader->selector) return false;
    return options->offset || HAS_ENDING(reader, ".bin", ".raw") || !starts_as_text(reader) ||
           !strpbrk(reader->start, "0123456789\n");
}

static bool is_zip(const struct file_reader *reader) {
    return after_prefix(reader->start, "PK\3\4") || after_prefix(reader->start, "PK\5\6");
}

static bool is_safetensors(const struct file_reader *reader) {
    return memcmp(reader->start + 4, "\0\0\0\0{\"", 6) == 0;
}

static uniqd_status refuse_misnamed(struct file_reader *reader, struct input *input,
                                    uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "it is not a %s file: it does not start as one",
                     strrchr(reader->path, '.'));
}

/* The first row that matches, by content or by extension, reads the file; else it is a table. */
static const struct {
    bool (*matches)(const struct file_reader *reader);
    const char *endings[3];
    uniqd_status (*open)(struct file_reader *reader, struct input *input, uniqd_error *err);
} formats[] = {
    {is_zip, {NULL}, npz_open},
    {is_safetensors, {".safetensors"}, checkpoint_open_file},
    {NULL, {".json"}, checkpoint_open_index},
    {NULL, {".npy", ".npz"}, refuse_misnamed},
    {is_raw, {NULL}, raw_open},
};

static uniqd_status open_by_format(struct file_reader *reader, struct input *input,
                                   uniqd_error *err) {
    /* .npy is streamed from a pipe, so nothing past its magic may be consumed here. */
    TRY(reader_take(reader, NPY_MAGIC_BYTES, err));
    if (after_prefix(reader->start, NPY_MAGIC)) return npy_open(reader, input, err);
    TRY(reader_take(reader, START_BYTES, err));
    const bool has_dtype = reader->options->dtype;
    if (!reader->taken && (!has_dtype || HAS_ENDING(reader, ".npy", ".npz")))
        return error_set(err, UNIQD_E_INVALID, "it is empty");
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (after_prefix(reader->start, refusals[i].magic) &&
            (!has_dtype || HAS_ENDING(reader, refusals[i].ending)))
            return error_set(err, UNIQD_E_INVALID, "%s", refusals[i].message);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_ending(reader, formats[i].endings) ||
            (formats[i].matches && formats[i].matches(reader)))
            return formats[i].open(reader, input, err);
    return tabular_open(reader, input, err);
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

/* Applies the selector after a read that ended with that status. */
static uniqd_status select_in(struct input *input, const char *selector, uniqd_status status,
                              uniqd_error *err) {
    if (status == UNIQD_OK && selector && !input->is_container)
        status = array_pick(input->array, selector, err);
    TRY(prefix_error(input->array->name.text, status, err));
    if (!selector || !input->is_container) return UNIQD_OK;
    input->is_container = false;
    if (input->container->projection == PROJECT_ALL || input->container->format->guesses_types)
        input->container->projection = PROJECT_SOME;
    return container_pick(input->container, selector, input->array, err);
}

uniqd_status input_read(struct file_reader *reader, struct input *input, uniqd_error *err) {
    return select_in(input, reader->selector, open_by_format(reader, input, err), err);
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

static uniqd_status open_file(struct file_reader *reader, struct input *input, uniqd_error *err) {
    reader->file = *reader->path ? fopen(reader->path, "rbe") : stdin;
    if (!reader->file) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s", reader->name);
    const uniqd_status status =
        isatty(fileno(reader->file))
            ? error_set(err, UNIQD_E_INVALID, "%s is a terminal; pipe numbers or a file in",
                        reader->name)
            : input_read(reader, input, err);
    if (*reader->path) fclose(reader->file);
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
        TRY(select_in(input, selector, named_open(client, path + 1, input, err), err));
    } else {
        const struct short_text name = input->array->name;
        struct file_reader reader = {.path = standard ? "" : path, name.text, selector, options};
        TRY(open_file(&reader, input, err));
    }
    forget_times(input, options->dtype);
    return UNIQD_OK;
}

uniqd_status input_require_array(struct input *input, uniqd_error *err) {
    if (!input->is_container) return UNIQD_OK;
    input->is_container = false;
    return container_pick(input->container, NULL, input->array, err);
}
