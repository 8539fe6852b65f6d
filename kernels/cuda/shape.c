/* Which kernel runs a slice, and with how many blocks and threads on this card. */
#include "kernels/cuda/card.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { COMPACT_FIXED_BYTES = 6144 }; /* of shared memory, at most, besides its stages */

static size_t stage_bytes(unsigned threads) {
    return (size_t)threads / WARP * COMPACT_STAGES * SEGMENT_VECTORS * VECTOR_BYTES;
}

uniqd_status card_fit_scan(struct card *card, const void *kernel, unsigned *blocks,
                           uniqd_error *err) {
    int each = 0;
    TRY_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, SCAN_THREADS, 0),
             "load a kernel");
    *blocks = MIN((unsigned)each * card->multiprocessors, MAX_SCAN_BLOCKS);
    return UNIQD_OK;
}

uniqd_status card_fit_gather(struct card *card, const void *kernel, uniqd_error *err) {
    return card_check(card,
                      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           (int)stage_bytes(card->compact_threads)),
                      "load a kernel", err);
}

/* This also loads every kernel, which the first launch would otherwise wait for. */
uniqd_status card_fit_kernels(struct card *card, uniqd_error *err) {
    card->compact_threads = COMPACT_MAX_THREADS;
    while (card->compact_threads > COMPACT_MIN_THREADS &&
           stage_bytes(card->compact_threads) + COMPACT_FIXED_BYTES > card->shared_bytes)
        card->compact_threads /= 2;
    for (enum source source = 0; source < (enum source)SOURCE_KINDS; source++)
        for (unsigned order = 0; order < WIDTH_KINDS; order++) {
            TRY(card_fit_scan(card, scan_kernel(source, 1U << order),
                              &card->scan_blocks[source][order], err));
            for (unsigned extras = 0; extras <= ALL_AUX; extras++)
                TRY(card_fit_gather(card, compact_kernel(source, 1U << order, extras), err));
        }
    for (unsigned order = 0; order < WIDTH_KINDS; order++) {
        TRY(card_fit_scan(card, counts_kernel(1U << order), &card->counts_blocks[order], err));
        TRY(card_fit_scan(card, weigh_kernel(1U << order), &card->weigh_blocks[order], err));
        TRY(card_fit_scan(card, row_counts_kernel(1U << order), &card->row_counts_blocks[order],
                          err));
    }
    return card_check(card, cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, linger_kernel()),
                      "load this build's kernels", err);
}

static unsigned tiles_of(const struct slice *slice, unsigned threads) {
    const uint64_t size =
        slice->predicate.program ? (uint64_t)slice->a_stride : slice->predicate.width;
    return (unsigned)divide_up(slice->length * size, (uint64_t)threads * ROWS * VECTOR_BYTES);
}

static struct shape gather_shape(const struct card *card, const struct slice *slice) {
    const struct predicate *predicate = &slice->predicate;
    const struct compiled_kernel *compiled = predicate->kernel;
    /* Smaller tiles spread a small slice over more of the GPU. */
    unsigned threads = card->compact_threads;
    while (threads > COMPACT_MIN_THREADS && tiles_of(slice, threads) < card->multiprocessors)
        threads /= 2;
    const unsigned at_once = card->compact_threads / threads * card->multiprocessors;
    return (struct shape){
        compiled ? compiled->function
                 : compact_kernel(predicate->source, predicate->width, aux_mask(slice)),
        MIN(tiles_of(slice, threads), at_once), threads, stage_bytes(threads)};
}

static struct compiled_kernel scanner_for(const struct card *card, const struct slice *slice) {
    if (slice->predicate.kernel) return *(const struct compiled_kernel *)slice->predicate.kernel;
    const unsigned width = slice->predicate.width, span = VECTOR_BYTES / width;
    const int order = __builtin_ctz(width);
    if (slice->sink == SINK_BATCH)
        return (struct compiled_kernel){counts_kernel(width), card->counts_blocks[order], span};
    if (slice->aux.row_length)
        return (struct compiled_kernel){row_counts_kernel(width), card->row_counts_blocks[order],
                                        span};
    if (slice->sink == SINK_ERRORS)
        return (struct compiled_kernel){weigh_kernel(width), card->weigh_blocks[order], span};
    return (struct compiled_kernel){scan_kernel(slice->predicate.source, width),
                                    card->scan_blocks[slice->predicate.source][order], span};
}

struct shape card_shape_for(const struct card *card, const struct slice *slice) {
    if (slice->sink == SINK_COMPACT) return gather_shape(card, slice);
    const struct compiled_kernel kernel = scanner_for(card, slice);
    const uint64_t tiles = divide_up(slice->length, (uint64_t)SCAN_THREADS * ROWS * kernel.span);
    return (struct shape){kernel.function, (unsigned)MIN(tiles, kernel.blocks), SCAN_THREADS, 0};
}
