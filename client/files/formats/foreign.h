/* Formats that are not read, and what to do with a file in each. */
#pragma once

#include "client/files/formats/reader.h"

/* Tied weights share memory, which save_file() refuses; hence the clone. */
#define FOREIGN_EXCEL "it is an Excel workbook; save the sheet as CSV"
#define FOREIGN_PYTORCH                                                                            \
    "it is a PyTorch pickle; convert it in Python: safetensors.torch.save_file({k: "               \
    "v.clone().contiguous() for k, v in torch.load(FILE, 'cpu', weights_only=True).items()}, "     \
    "'a.safetensors')"

/* Fails if the bytes that the reader has taken, or its path, show such a format. */
uniqd_status foreign_refuse(const struct file_reader *reader, uniqd_error *err);
