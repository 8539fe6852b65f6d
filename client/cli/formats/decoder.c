#include "client/cli/formats/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

enum { BUFFER_BYTES = 128 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct window {
    char *at;
    size_t left;
};

struct decoder {
    FILE *source;
    /* Moves both windows on. Returns NULL, or what is wrong with the input. */
    const char *(*step)(struct decoder *decoder, struct window *out);
    const char *format;
    z_stream gzip;
    ZSTD_DStream *zstd;
    iconv_t converter;
    bool is_whole; /* the input so far ends where a file may */
    uniqd_error failure;
    struct window in;
    char input[BUFFER_BYTES], output[BUFFER_BYTES];
};

static void advance(struct window *window, size_t bytes) {
    *window = (struct window){window->at + bytes, window->left - bytes};
}

static const char *inflate_step(struct decoder *decoder, struct window *out) {
    z_stream *stream = &decoder->gzip;
    if (decoder->is_whole && !decoder->in.left) return NULL;
    if (decoder->is_whole) inflateReset(stream); /* for the next member, as bgzip writes them */
    stream->next_in = (Bytef *)decoder->in.at;
    stream->avail_in = (uInt)decoder->in.left;
    stream->next_out = (Bytef *)out->at;
    stream->avail_out = (uInt)out->left;
    const int result = inflate(stream, Z_NO_FLUSH);
    advance(&decoder->in, decoder->in.left - stream->avail_in);
    advance(out, out->left - stream->avail_out);
    decoder->is_whole = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return NULL;
    return stream->msg ? stream->msg : zError(result);
}

static const char *zstd_step(struct decoder *decoder, struct window *out) {
    if (decoder->is_whole && !decoder->in.left) return NULL;
    ZSTD_inBuffer from = {decoder->in.at, decoder->in.left, 0};
    ZSTD_outBuffer to = {out->at, out->left, 0};
    const size_t result = ZSTD_decompressStream(decoder->zstd, &to, &from);
    advance(&decoder->in, from.pos);
    advance(out, to.pos);
    decoder->is_whole = !result;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

/* Some encodings hold a letter back for an accent, until a call with no input. */
static const char *iconv_step(struct decoder *decoder, struct window *out) {
    struct window *in = &decoder->in;
    const bool has_ended = !in->left && feof(decoder->source);
    const size_t result =
        iconv(decoder->converter, has_ended ? NULL : &in->at, &in->left, &out->at, &out->left);
    decoder->is_whole = !in->left;
    return result == (size_t)-1 && errno == EILSEQ ? "it has bytes that are no character there"
                                                   : NULL;
}

static ssize_t fail(struct decoder *decoder, const char *cause) {
    error_format(&decoder->failure, "cannot read it as %s: %s",
                 text_shortened(decoder->format).text, cause);
    errno = EIO;
    return -1;
}

static ssize_t read_decoded(void *cookie, char *to, size_t bytes) {
    struct decoder *decoder = cookie;
    struct window *in = &decoder->in, out = {to, MIN(bytes, BUFFER_BYTES)};
    for (;;) {
        const size_t left = in->left;
        const char *problem = decoder->step(decoder, &out);
        if (problem) return fail(decoder, problem);
        if (out.at > to) return out.at - to;
        if (in->left < left) continue;
        if (feof(decoder->source)) return decoder->is_whole ? 0 : fail(decoder, "it is truncated");
        in->at = memmove(decoder->input, in->at, left);
        in->left += fread(in->at + left, 1, BUFFER_BYTES - left, decoder->source);
        if (ferror(decoder->source)) return -1;
    }
}

const char *decoder_ending_for(const struct file_reader *reader) {
    if (after_prefix(reader->start, "\x1f\x8b\x08")) return ".gz";
    /* pzstd starts with a skippable frame. */
    const bool is_zstd = after_prefix(reader->start, "\x28\xb5\x2f\xfd") ||
                         after_prefix(reader->start, "\x50\x2a\x4d\x18");
    return is_zstd ? ".zst" : NULL;
}

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory to decode it");
}

static uniqd_status start(struct decoder *decoder, const char *encoding, uniqd_error *err) {
    if (encoding) {
        decoder->converter = iconv_open("UTF-8", decoder->format = encoding);
        if ((intptr_t)decoder->converter == -1)
            return error_set(err, UNIQD_E_INVALID,
                             "--encoding takes a name that 'iconv -l' lists, not %s",
                             quote(encoding).text);
        decoder->step = iconv_step;
    } else if (*decoder->input == '\x1f') {
        if (inflateInit2(&decoder->gzip, GZIP_WINDOW_BITS) != Z_OK) return no_memory(err);
        decoder->format = "gzip";
        decoder->step = inflate_step;
    } else {
        if (!(decoder->zstd = ZSTD_createDStream())) return no_memory(err);
        decoder->format = "zstd";
        decoder->step = zstd_step;
    }
    return UNIQD_OK;
}

static void decoder_free(struct decoder *decoder) {
    if (decoder->step == iconv_step) iconv_close(decoder->converter);
    if (decoder->step == inflate_step) inflateEnd(&decoder->gzip);
    ZSTD_freeDStream(decoder->zstd);
    free(decoder);
}

uniqd_status decoder_push(struct file_reader *reader, const char *encoding, struct decoder **out,
                          uniqd_error *err) {
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) return no_memory(err);
    decoder->source = reader->file;
    decoder->in =
        (struct window){memcpy(decoder->input, reader->start, reader->taken), reader->taken};
    uniqd_status status = start(decoder, encoding, err);
    FILE *decoded = NULL;
    if (status == UNIQD_OK &&
        !(decoded = fopencookie(decoder, "r", (cookie_io_functions_t){.read = read_decoded})))
        status = no_memory(err);
    if (status != UNIQD_OK) {
        decoder_free(decoder);
        return status;
    }
    setvbuf(decoded, decoder->output, _IOFBF, BUFFER_BYTES);
    reader->file = decoded;
    memset(reader->start, 0, reader->taken);
    reader->taken = 0;
    *out = decoder;
    return UNIQD_OK;
}

uniqd_status decoder_pop(struct file_reader *reader, struct decoder *decoder, uniqd_status status,
                         uniqd_error *err) {
    fclose(reader->file);
    reader->file = decoder->source;
    if (*decoder->failure.message)
        status = error_set(err, UNIQD_E_INVALID, "%s", decoder->failure.message);
    decoder_free(decoder);
    return status;
}
