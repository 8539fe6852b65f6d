/* A lane: a stream on which slices are launched, and the word in host memory that they answer in.
 */
#include "kernels/cuda/card.h"
#include "kernels/expr/program.h"
#include "kernels/passes/outcome.h"
#include "proto/base.h"
#include "proto/error.h"

enum {
    LANES_PER_PRIORITY = 2,
    COMPACT_FIXED_BYTES = 6144, /* of shared memory, at most, besides its stages */
    SPIN_US = 400,              /* longer than a slice; waking from sleep takes tens */
};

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
static uniqd_status fit_kernels(struct card *card, uniqd_error *err) {
    card->compact_threads = COMPACT_MAX_THREADS;
    while (card->compact_threads > COMPACT_MIN_THREADS &&
           stage_bytes(card->compact_threads) + COMPACT_FIXED_BYTES > card->shared_bytes)
        card->compact_threads /= 2;
    for (enum source source = 0; source < (enum source)SOURCE_KINDS; source++)
        for (unsigned order = 0; order < WIDTH_KINDS; order++) {
            TRY(card_fit_scan(card, scan_kernel(source, 1U << order),
                              &card->scan_blocks[source][order], err));
            for (unsigned extras = 0; extras <= ALL_EXTRAS; extras++)
                TRY(card_fit_gather(card, compact_kernel(source, 1U << order, extras), err));
        }
    for (unsigned order = 0; order < WIDTH_KINDS; order++) {
        TRY(card_fit_scan(card, counts_kernel(1U << order), &card->counts_blocks[order], err));
        TRY(card_fit_scan(card, weigh_kernel(1U << order), &card->weigh_blocks[order], err));
    }
    return card_check(card, cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, linger_kernel()),
                      "load this build's kernels", err);
}

static uniqd_status open_lane(struct card *card, struct card_lane *lane, uniqd_error *err) {
    /* 0 is the least priority, and CUDA clamps one that is past the card's greatest. */
    const int priority = -(int)(lane - card->lanes) / LANES_PER_PRIORITY;
    TRY_CUDA(cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking, priority),
             "create a stream");
    TRY_CUDA(
        cudaEventCreateWithFlags(&lane->finished, cudaEventBlockingSync | cudaEventDisableTiming),
        "create an event");
    TRY_CUDA(cudaHostAlloc((void **)&lane->answer, (1 + MAX_COMPANY) * sizeof *lane->answer,
                           cudaHostAllocMapped),
             "map host memory");
    TRY_CUDA(cudaHostAlloc((void **)&lane->outcomes, MAX_PASS_BLOCKS * sizeof *lane->outcomes,
                           cudaHostAllocMapped),
             "map host memory");
    TRY_CUDA(cudaHostAlloc((void **)&lane->block_errors,
                           MAX_SCAN_BLOCKS * sizeof *lane->block_errors, cudaHostAllocMapped),
             "map host memory");
    TRY_CUDA(cudaHostAlloc((void **)&lane->doorbell, sizeof *lane->doorbell, cudaHostAllocMapped),
             "map host memory");
    memset(lane->doorbell, 0, sizeof *lane->doorbell);
    TRY(card_reserve(&card->backend, PASS_WORKSPACE_BYTES, &lane->workspace, err));
    return card_alloc(&card->backend, sizeof *lane->meeting, (void **)&lane->meeting, err);
}

uniqd_status card_open_lanes(struct card *card, const struct cudaDeviceProp *properties,
                             uniqd_error *err) {
    card->multiprocessors = (unsigned)properties->multiProcessorCount;
    card->shared_bytes = (unsigned)properties->sharedMemPerBlockOptin;
    TRY(fit_kernels(card, err));
    for (unsigned i = 0; i < CARD_LANES; i++) TRY(open_lane(card, &card->lanes[i], err));
    return UNIQD_OK;
}

void card_close_lanes(struct card *card) {
    for (struct card_lane *lane = card->lanes; lane < card->lanes + CARD_LANES; lane++) {
        if (!lane->stream) continue;
        (void)cudaStreamSynchronize(lane->stream); /* a kernel tidies up after it answers */
        if (lane->meeting) card_release(&card->backend, lane->meeting, sizeof *lane->meeting);
        if (lane->workspace) card_release(&card->backend, lane->workspace, PASS_WORKSPACE_BYTES);
        if (lane->outcomes) (void)cudaFreeHost(lane->outcomes);
        if (lane->block_errors) (void)cudaFreeHost(lane->block_errors);
        if (lane->doorbell) (void)cudaFreeHost(lane->doorbell);
        if (lane->answer) (void)cudaFreeHost((void *)lane->answer);
        if (lane->finished) (void)cudaEventDestroy(lane->finished);
        (void)cudaStreamDestroy(lane->stream);
    }
}

struct shape {
    const void *kernel;
    unsigned blocks, threads;
    size_t shared_bytes;
};

static unsigned tiles_of(const struct slice *slice, unsigned threads) {
    const uint64_t size = slice->test.program ? (uint64_t)slice->a_stride : slice->test.width;
    return (unsigned)divide_up(slice->length * size, (uint64_t)threads * ROWS * VECTOR_BYTES);
}

static struct shape gather_shape(const struct card *card, const struct slice *slice) {
    const struct test *test = &slice->test;
    const struct compiled_kernel *compiled = test->kernel;
    /* Smaller tiles spread a small slice over more of the GPU. */
    unsigned threads = card->compact_threads;
    while (threads > COMPACT_MIN_THREADS && tiles_of(slice, threads) < card->multiprocessors)
        threads /= 2;
    const unsigned at_once = card->compact_threads / threads * card->multiprocessors;
    return (struct shape){compiled ? compiled->function
                                   : compact_kernel(test->source, test->width, extras_in(slice)),
                          MIN(tiles_of(slice, threads), at_once), threads, stage_bytes(threads)};
}

static struct compiled_kernel scanner_for(const struct card *card, const struct slice *slice) {
    if (slice->test.kernel) return *(const struct compiled_kernel *)slice->test.kernel;
    const unsigned width = slice->test.width, span = VECTOR_BYTES / width;
    const int order = __builtin_ctz(width);
    if (slice->sink == SINK_COUNTS)
        return (struct compiled_kernel){counts_kernel(width), card->counts_blocks[order], span};
    if (slice->sink == SINK_WEIGH)
        return (struct compiled_kernel){weigh_kernel(width), card->weigh_blocks[order], span};
    return (struct compiled_kernel){scan_kernel(slice->test.source, width),
                                    card->scan_blocks[slice->test.source][order], span};
}

static struct shape shape_of(const struct card *card, const struct slice *slice) {
    if (slice->sink == SINK_GATHER) return gather_shape(card, slice);
    const struct compiled_kernel kernel = scanner_for(card, slice);
    const uint64_t tiles = divide_up(slice->length, (uint64_t)SCAN_THREADS * ROWS * kernel.span);
    return (struct shape){kernel.function, (unsigned)MIN(tiles, kernel.blocks), SCAN_THREADS, 0};
}

static uniqd_status launch_kernel(struct card *card, struct card_lane *lane,
                                  const struct slice *slice, uniqd_error *err) {
    struct launch launch = {.slice = *slice,
                            .meeting = lane->meeting,
                            .answer = lane->answer,
                            .block_errors = lane->block_errors};
    const struct shape shape = shape_of(card, slice);
    lane->blocks = shape.blocks;
    void *arguments[2] = {&launch, slice->company};
    if (slice->test.program) {
        const struct program_facts facts = program_facts(slice->test.program);
        arguments[1] = facts.constant_count ? (void *)facts.constants : &launch;
    }
    TRY(card_enter(card, err));
    return card_check(card,
                      cudaLaunchKernel(shape.kernel, (dim3){shape.blocks, 1, 1},
                                       (dim3){shape.threads, 1, 1}, arguments, shape.shared_bytes,
                                       lane->stream),
                      "launch a kernel", err);
}

uniqd_status card_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err) {
    struct card *card = card_of(backend);
    struct card_lane *lane = &card->lanes[index];
    lane->sink = slice->sink;
    lane->company = slice->company;
    *lane->answer = 0;
    lane->is_posted = card_lingers_for(card, lane, slice);
    return lane->is_posted ? card_post(card, lane, slice, err)
                           : launch_kernel(card, lane, slice, err);
}

bool card_poll(struct backend *backend, unsigned index, struct summary *out) {
    struct card_lane *lane = &card_of(backend)->lanes[index];
    const uint64_t answer = __atomic_load_n(lane->answer, __ATOMIC_ACQUIRE);
    if (!answer) {
        card_mind_lingerer(card_of(backend), lane);
        return false;
    }
    for (unsigned i = 0; lane->sink == SINK_COUNTS && i < lane->company->size; i++)
        lane->company->answers[i] = lane->answer[1 + i];
    const uint64_t hit = answer >> 32 == 1 ? NO_HIT : (answer >> 32) - 2;
    *out = (struct summary){.count = (uint32_t)answer,
                            .first = lane->sink == SINK_GATHER ? NO_HIT : hit,
                            .last = hit,
                            .errors = no_errors()};
    for (unsigned i = 0; lane->sink == SINK_WEIGH && out->count && i < lane->blocks; i++)
        errors_merge(&out->errors, &lane->block_errors[i]);
    return true;
}

uniqd_status card_wait(struct backend *backend, unsigned index, struct summary *out,
                       uniqd_error *err) {
    struct card *card = card_of(backend);
    const struct card_lane *lane = &card->lanes[index];
    TRY(card_enter(card, err));
    /* A lingering kernel may have left just before its slice came; polling starts another. */
    for (unsigned kernels = 0; kernels < 2; kernels++) {
        TRY_CUDA(cudaEventRecord(lane->finished, lane->stream), "run a kernel");
        TRY_CUDA(cudaEventSynchronize(lane->finished), "run a kernel");
        if (card_poll(backend, index, out)) return UNIQD_OK;
    }
    card->broken = true; /* the lane's meeting place is in an unknown state */
    return error_set(err, UNIQD_E_DEVICE, "a kernel on GPU %u ended with no answer", backend->gpu);
}

uniqd_status card_run(struct backend *backend, unsigned index, const struct slice *slice,
                      struct summary *out, uniqd_error *err) {
    TRY(card_launch(backend, index, slice, err));
    for (const uint64_t until = now_us() + SPIN_US; now_us() < until;)
        if (card_poll(backend, index, out)) return UNIQD_OK;
    return card_wait(backend, index, out, err);
}
