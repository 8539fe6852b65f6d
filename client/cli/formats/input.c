#include "client/cli/formats/input.h"

#include <limits.h>
#include <unistd.h>

#include "client/cli/formats/decoder.h"
#include "client/cli/formats/named.h"
#include "client/cli/formats/raw.h"
#include "client/cli/formats/tabular.h"
#include "client/files/formats/detect.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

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

static uniqd_status read_raw_or_table(struct file_reader *reader, struct input *input,
                                      uniqd_error *err) {
    const char *encoding = reader->options->encoding;
    if (!encoding) return (is_raw(reader) ? raw_open : tabular_open)(reader, input, err);
    struct decoder *decoder;
    TRY(decoder_push(reader, encoding, &decoder, err));
    return decoder_pop(reader, decoder, tabular_open(reader, input, err), err);
}

static uniqd_status decompress_and_read(struct file_reader *reader, struct input *input,
                                        uniqd_error *err) {
    enum { MAGIC_BYTES = 4 };
    const char *path = reader->path, *dtype = reader->options->dtype;
    reader_take(reader, MAGIC_BYTES, NULL); /* fails for a folder */
    const char *ending = decoder_ending_for(reader);
    const bool has_ending = ending && text_ends_with(path, ending);
    /* Raw numbers can start with anything. */
    const bool may_be_raw =
        dtype && !reader->selector && raw_parse_dtype(dtype, &(struct field){0});
    if (!ending || (may_be_raw && !has_ending))
        return detect_and_read(reader, input, read_raw_or_table, err);
    struct decoder *decoder;
    TRY(decoder_push(reader, NULL, &decoder, err));
    char inner[PATH_MAX];
    snprintf(inner, sizeof inner, "%.*s", (int)(strlen(path) - (has_ending ? strlen(ending) : 0)),
             path);
    reader->path = inner;
    const uniqd_status status = detect_and_read(reader, input, read_raw_or_table, err);
    reader->path = path;
    return decoder_pop(reader, decoder, status, err);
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
        field->type = UNIQD_I64;
        if (input->array->columns) array_column(input->array, i)->values.view.type = UNIQD_I64;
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
    if (input->container->projection == PROJECT_ALL || input->container->format->is_table)
        input->container->projection = PROJECT_SOME;
    return container_pick(input->container, selector, input->array, err);
}

uniqd_status input_read(struct file_reader *reader, struct input *input, uniqd_error *err) {
    const char *dtype = reader->options->dtype;
    struct field given;
    reader->may_be_raw = dtype;
    if (dtype && raw_parse_dtype(dtype, &given)) reader->opaque_type = given.type;
    return select_in(input, reader->selector, decompress_and_read(reader, input, err), err);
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
        struct file_reader reader = {
            .path = standard ? "" : path, name.text, selector, .options = options};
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
