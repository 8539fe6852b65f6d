/* A lane: a stream on which slices are launched, and the host memory that they answer in. */
#include "kernels/cuda/card.h"
#include "kernels/expr/program.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/error_stats.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum {
    LANES_PER_PRIORITY = 2,
    SPIN_US = 400, /* longer than a slice; waking from sleep takes tens */
};

static uniqd_status open_lane(struct card *card, struct card_lane *lane, uniqd_error *err) {
    /* 0 is the least priority, and CUDA clamps one that is past the card's greatest. */
    const int priority = -(int)(lane - card->lanes) / LANES_PER_PRIORITY;
    TRY_CUDA(cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking, priority),
             "create a stream");
    TRY_CUDA(
        cudaEventCreateWithFlags(&lane->finished, cudaEventBlockingSync | cudaEventDisableTiming),
        "create an event");
    TRY_CUDA(cudaHostAlloc((void **)&lane->answer, (1 + MAX_BATCH) * sizeof *lane->answer,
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
    TRY(card_fit_kernels(card, err));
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
        lane->doorbell = NULL; /* later frees ring every doorbell */
        if (lane->answer) (void)cudaFreeHost((void *)lane->answer);
        if (lane->finished) (void)cudaEventDestroy(lane->finished);
        (void)cudaStreamDestroy(lane->stream);
    }
}

/* Its kernel adds to the counts of the rows, so those that start in the slice are cleared first. */
static uniqd_status clear_row_counts(struct card *card, const struct card_lane *lane,
                                     const struct slice *slice, uniqd_error *err) {
    const struct aux_outputs *more = &slice->aux;
    const unsigned rows = fitting_count(&more->row_counts, more->first_row,
                                        rows_before(more, (int64_t)slice->length));
    if (!rows) return UNIQD_OK;
    const size_t size = more->row_counts.size;
    return card_check(card,
                      cudaMemsetAsync(more->row_counts.data + more->first_row * size, 0,
                                      rows * size, lane->stream),
                      "launch a kernel", err);
}

static uniqd_status launch_kernel(struct card *card, struct card_lane *lane,
                                  const struct slice *slice, uniqd_error *err) {
    struct launch launch = {.slice = *slice,
                            .meeting = lane->meeting,
                            .answer = lane->answer,
                            .block_errors = lane->block_errors};
    const struct shape shape = card_shape_for(card, slice);
    lane->blocks = shape.blocks;
    void *arguments[2] = {&launch, slice->batch};
    if (slice->predicate.program) {
        const struct program_facts facts = program_facts(slice->predicate.program);
        arguments[1] = facts.constant_count ? (void *)facts.constants : &launch;
    }
    TRY(card_enter(card, err));
    if (slice->aux.row_counts.capacity) TRY(clear_row_counts(card, lane, slice, err));
    const cudaError_t launched =
        cudaLaunchKernel(shape.kernel, (dim3){shape.blocks, 1, 1}, (dim3){shape.threads, 1, 1},
                         arguments, shape.shared_bytes, lane->stream);
    /* The job then lets go of its arrays, so the clearing must be over. */
    if (launched != cudaSuccess) (void)cudaStreamSynchronize(lane->stream);
    return card_check(card, launched, "launch a kernel", err);
}

/* The first of two arrays' records to differ has the first of their numbers to differ, and those
 * are read as vectors. Gives how many numbers an element of `out` is one of; with 1, there is no
 * `out`. */
static unsigned by_parts(const struct slice *slice, struct slice *out) {
    if (!slice->predicate.program || slice->sink != SINK_FIRST ||
        slice->predicate.source != SOURCE_PAIR)
        return 1;
    const struct by_parts *parts = program_by_parts(slice->predicate.program);
    if (parts->count < 2 || ((uintptr_t)slice->a | (uintptr_t)slice->b) % parts->predicate.width)
        return 1;
    *out = *slice;
    out->predicate = parts->predicate;
    out->length *= parts->count;
    return parts->count;
}

uniqd_status card_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err) {
    struct card *card = card_of(backend);
    struct card_lane *lane = &card->lanes[index];
    struct slice of_parts;
    lane->parts = by_parts(slice, &of_parts);
    if (lane->parts > 1) slice = &of_parts;
    lane->sink = slice->sink;
    lane->company = slice->batch;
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
    for (unsigned i = 0; lane->sink == SINK_BATCH && i < lane->company->size; i++)
        lane->company->answers[i] = lane->answer[1 + i];
    const uint32_t mark = (uint32_t)(answer >> 32);
    const uint64_t hit = mark == 1 ? NO_HIT : (mark - 2) / lane->parts;
    *out = (struct summary){.count = (uint32_t)answer,
                            .first = lane->sink == SINK_COMPACT ? NO_HIT : hit,
                            .last = hit,
                            .errors = no_errors()};
    for (unsigned i = 0; lane->sink == SINK_ERRORS && out->count && i < lane->blocks; i++)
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
