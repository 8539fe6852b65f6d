#include "client/files/formats/detect.h"

#include <sys/stat.h>

#include "client/files/formats/checkpoint.h"
#include "client/files/formats/folder.h"
#include "client/files/formats/foreign.h"
#include "client/files/formats/npy.h"
#include "client/files/formats/npz.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static bool is_folder(const struct file_reader *reader) {
    struct stat info;
    return *reader->path && fstat(fileno(reader->file), &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_zip(const struct file_reader *reader) {
    return after_prefix(reader->start, "PK\3\4") || after_prefix(reader->start, "PK\5\6");
}

static bool is_safetensors(const struct file_reader *reader) {
    return memcmp(reader->start + 4, "\0\0\0\0{\"", 6) == 0;
}

uniqd_status detect_and_read(struct file_reader *reader, struct input *input,
                             read_function *read_other, uniqd_error *err) {
    if (is_folder(reader)) return folder_open(reader, input, err);
    /* .npy is streamed from a pipe, so nothing past its magic may be consumed here. */
    TRY(reader_take(reader, NPY_MAGIC_BYTES, err));
    if (after_prefix(reader->start, NPY_MAGIC)) return npy_open(reader, input, err);
    TRY(reader_take(reader, START_BYTES, err));
    const bool has_numpy_ending = HAS_ENDING(reader, ".npy", ".npz");
    if (!reader->taken && (!reader->may_be_raw || has_numpy_ending))
        return error_set(err, UNIQD_E_INVALID, "it is empty");
    if (is_zip(reader)) return npz_open(reader, input, err);
    if (is_safetensors(reader)) return checkpoint_open_file(reader, input, err);

    TRY(foreign_refuse(reader, err));
    if (HAS_ENDING(reader, ".safetensors")) return checkpoint_open_file(reader, input, err);
    if (HAS_ENDING(reader, ".json")) return checkpoint_open_index(reader, input, NULL, err);
    if (has_numpy_ending)
        return error_set(err, UNIQD_E_INVALID, "it is not a %s file: it does not start as one",
                         strrchr(reader->path, '.'));
    return read_other(reader, input, err);
}
