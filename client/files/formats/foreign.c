#include "client/files/formats/foreign.h"

#include "proto/util/base.h"
#include "proto/util/error.h"

#define RECODED "it is a .npy file that was saved as Unicode text; copy it again in binary mode"
#define PIPE_IT(how, tool)                                                                         \
    "it is compressed with " how "; pipe it in: " tool " FILE | uniqctl COMMAND -"
#define GGUF                                                                                       \
    "it is GGUF; convert it in Python: numpy.savez('a.npz', **{t.name: gguf.dequantize(t.data, "   \
    "t.tensor_type) for t in gguf.GGUFReader(FILE).tensors})"
#define ONNX                                                                                       \
    "it is ONNX; convert it in Python: numpy.savez('a.npz', **{t.name: "                           \
    "onnx.numpy_helper.to_array(t) for t in onnx.load(FILE).graph.initializer})"

/* Raw numbers can start with anything, so a file that may be raw must have the ending too. */
static const struct {
    const char *magic, *ending, *message;
    bool needs_ending; /* the magic alone says too little */
} formats[] = {
    {"\x1f\x8b", ".gz", .message = PIPE_IT("gzip", "zcat")},
    {"\x28\xb5\x2f\xfd", ".zst", .message = PIPE_IT("zstd", "zstdcat")},
    {"\3757zXZ", ".xz", .message = PIPE_IT("xz", "xzcat")},
    {"BZh91AY&SY", ".bz2", .message = PIPE_IT("bzip2", "bzcat")},
    {"\xef\xbb\xbf\xc2\x93NUMPY", ".npy", .message = RECODED},
    {"\xff\xfe\x93", ".npy", .message = RECODED},
    {"\x89HDF\r\n", ".h5", .message = "it is HDF5, which is not supported"},
    {"PAR1\x15", ".parquet", .message = "it is Parquet, which is not supported"},
    {"ARROW1", ".feather", .message = "it is an Arrow or Feather file, which is not supported"},
    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls", .message = FOREIGN_EXCEL},
    {"version https://git-lfs", "", .message = "it is a Git LFS pointer; run: git lfs pull"},
    /* Before it made zip archives, torch.save() began with a pickle of a magic number. */
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", "", .message = FOREIGN_PYTORCH},
    {"\x80", ".pt", FOREIGN_PYTORCH, .needs_ending = true},
    {"\x80", ".pth", FOREIGN_PYTORCH, .needs_ending = true},
    {"GGUF\2", ".gguf", .message = GGUF},
    {"GGUF\3", ".gguf", .message = GGUF},
    {"GGUF", ".gguf", GGUF, .needs_ending = true},
    {"", ".onnx", ONNX, .needs_ending = true},
};

uniqd_status foreign_refuse(const struct file_reader *reader, uniqd_error *err) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const bool needs_ending = formats[i].needs_ending || reader->may_be_raw;
        if (after_prefix(reader->start, formats[i].magic) &&
            (!needs_ending || HAS_ENDING(reader, formats[i].ending)))
            return error_set(err, UNIQD_E_INVALID, "%s", formats[i].message);
    }
    return UNIQD_OK;
}
