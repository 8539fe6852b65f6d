/* Reading a file through zlib, libzstd or iconv. */
#pragma once

#include "client/files/formats/reader.h"

struct decoder;

/* The ending that goes with the compression of what has been taken, ".gz" or ".zst"; or NULL. */
const char *decoder_ending_for(const struct file_reader *reader);

/* Makes the reader give its file decompressed, or with an encoding, converted from that to UTF-8.
 * It starts again with nothing taken. */
uniqd_status decoder_push(struct file_reader *reader, const char *encoding, struct decoder **out,
                          uniqd_error *err);

/* Gives the reader its file back. Returns the status of the reading, which if it failed because of
 * the decoder gets a message that says why. */
uniqd_status decoder_pop(struct file_reader *reader, struct decoder *decoder, uniqd_status status,
                         uniqd_error *err);
