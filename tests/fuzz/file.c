#include "tests/fuzz/file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/cli/arrays/export.h"
#include "client/cli/arrays/times.h"
#include "client/cli/formats/input.h"
#include "client/files/formats/npy.h"
#include "client/files/util/write.h"

#define LARGEST_ARRAY MIB

uint64_t fuzz_arrays_read;

static void require(bool condition) {
    if (!condition) abort();
}

/* A header that we write must be one that we read, and say the same. */
static void check_header(const struct array *array) {
    uniqd_error err;
    struct npy_header header;
    require(npy_make_header(array, &header, &err) == UNIQD_OK);
    FILE *file = fmemopen(header.data + NPY_MAGIC_BYTES, header.bytes - NPY_MAGIC_BYTES, "r");
    struct array again = {0};
    uint64_t bytes = 0;
    require(file && npy_read_header(file, &again, &bytes, &err) == UNIQD_OK);
    require(bytes == header.bytes && again.stride == array->stride &&
            shapes_match(&again.shape, &array->shape));
    array_release(&again);
    fclose(file);
    free(header.data);
}

static void use(struct array *array) {
    uniqd_error err;
    if (array->length * array->layout.size > LARGEST_ARRAY) return;
    if (array_export(array, &err) != UNIQD_OK) return;
    for (unsigned i = 0; array->length && i < array->layout.count; i++) {
        const struct field *field = &array->layout.fields[i];
        int64_t count;
        if (!field_is_time(field)) continue;
        memcpy(&count, array_value(array, i, 0).start, sizeof count);
        time_text(count, times_unit(field));
    }
    volatile char sum = 0;
    for (uint64_t i = 0; i < array->length * array->stride; i++) sum = (char)(sum ^ array->data[i]);
    check_header(array);
    fuzz_arrays_read++;
}

static void read_file(struct file_reader *reader) {
    struct array array = {0};
    struct container container = {0};
    struct input input = {&array, .container = &container};
    uniqd_error err = {""};
    const bool was_read = input_read(reader, &input, &err) == UNIQD_OK;
    require(was_read || *err.message);
    if (was_read && !input.is_container) use(&array);
    array_release(&array);
    for (unsigned i = 0; was_read && input.is_container && i < container.count; i++) {
        if (container_load(&container, i, &array, &err) == UNIQD_OK) use(&array);
        array_release(&array);
    }
    container_close(&container);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char line[128], *rest = line;
    const uint8_t *end = memchr(data, '\n', MIN(size, sizeof line));
    if (!end) return 0;
    text_init();
    snprintf(line, sizeof line, "%.*s", (int)(end - data), (const char *)data);
    if (strchr(line, '/')) return 0; /* an index would look for its shards in that folder */
    const char *name = strsep(&rest, " "), *selector = strsep(&rest, " ");
    const struct read_options options = {.dtype = rest};

    const int fd = memfd_create("fuzz", MFD_CLOEXEC);
    require(fd >= 0 && write_all(fd, (const char *)end + 1, size - (size_t)(end + 1 - data)));
    lseek(fd, 0, SEEK_SET);
    struct file_reader reader = {fdopen(fd, "r"), name, name,
                                 selector && *selector ? selector : NULL, .options = &options};
    require(reader.file);
    read_file(&reader);
    fclose(reader.file);
    return 0;
}
