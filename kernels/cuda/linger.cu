// One block that runs small slices as they are posted, until none comes for a moment.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/feed.cuh"
#include "kernels/cuda/input.cuh"
#include "kernels/cuda/linger.h"
#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"

namespace {

// A count or a best_hit for each warp; the rest stays 0.
using Board = uint32_t[WARP];

__shared__ uint4 segments[LINGER_THREADS / WARP][SEGMENT_VECTORS];

// Blocks of the scan kernel are played by groups of as many threads.
template <source Source, int Width>
__device__ uint32_t scan_alone(const slice &work, Board &board) {
    using Tester = VectorTester<Source, Width, PrecompiledJudge<Source>, true>;
    constexpr uint32_t TILE = ROWS * SCAN_THREADS * Tester::SPAN;
    constexpr uint32_t STEP = LINGER_THREADS / SCAN_THREADS * TILE;
    const Tester tester{work, {work.predicate}};
    const bool searches = work.sink == SINK_FIRST;
    uint32_t result = 0;
    const auto take = [&](uint32_t first, const uint32_t(&masks)[ROWS]) {
        result = searches ? max(result, first_hit<Tester::SPAN>(first, masks))
                          : result + count_bits(masks);
    };
    const uint32_t own =
        threadIdx.x / SCAN_THREADS * TILE + threadIdx.x % SCAN_THREADS * Tester::SPAN;
    uint32_t done = 0, masks[2][ROWS];
    // One block needs two steps' loads in flight to keep its path to L2 full.
    for (; done + 2 * STEP <= work.length; done += 2 * STEP) {
        tester.template masks<true>(done + own, masks[0], NoWeigher{});
        tester.template masks<true>(done + own + STEP, masks[1], NoWeigher{});
        take(done + own, masks[0]);
        take(done + own + STEP, masks[1]);
    }
    for (; done < work.length; done += STEP) {
        tester.template masks<false>(done + own, masks[0], NoWeigher{});
        take(done + own, masks[0]);
    }
    const auto over_warp = [&](uint32_t part) {
        return searches ? warp_highest(part) : warp_sum(part);
    };
    result = over_warp(result);
    if (lane_id() == 0) board[warp_id()] = result;
    __syncthreads();
    return over_warp(board[lane_id()]);
}

template <source Source, int Width>
__device__ uint32_t gather_alone(const slice &work, Board &board) {
    uint4 *const segment = segments[warp_id()];
    const Input<Source, Width> input{work, {work.predicate}};
    const uint32_t capacity = work.capacity;
    uint32_t total = 0;
    for (uint32_t tile = 0; tile < input.tile_count; tile++) {
        PlainFeed feed;
        uint32_t masks[ROWS];
        input.start_loading(feed, tile, segment);
        input.test(tile, segment, masks);
        const uint32_t count = warp_sum(count_bits(masks));
        if (lane_id() == 0) board[warp_id()] = count;
        __syncthreads();
        const uint32_t offset = total + warp_sum(lane_id() < warp_id() ? board[lane_id()] : 0);
        total += warp_sum(board[lane_id()]);
        if (count && offset < capacity)
            input.write(tile, segment, masks, offset, min(count, capacity - offset));
        __syncthreads();
    }
    return total;
}

__device__ uint32_t run(const order &what, Board &board) {
    slice work{};
    work.predicate.negate = what.negate;
    work.predicate.range = what.range;
    work.predicate.difference = {difference_kind(what.kind), what.range.low, what.nans_equal != 0};
    work.sink = sink(what.sink);
    work.length = what.length;
    work.a = what.a;
    work.b = work.out = what.other;
    work.has_previous = what.has_previous;
    work.capacity = what.capacity;
    return for_width(what.width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        const bool of_element = what.source == SOURCE_ELEMENT;
        if (what.sink == SINK_COMPACT)
            return of_element ? gather_alone<SOURCE_ELEMENT, WIDTH>(work, board)
                              : gather_alone<SOURCE_NEIGHBOURS, WIDTH>(work, board);
        if (what.source == SOURCE_PAIR) return scan_alone<SOURCE_PAIR, WIDTH>(work, board);
        return of_element ? scan_alone<SOURCE_ELEMENT, WIDTH>(work, board)
                          : scan_alone<SOURCE_NEIGHBOURS, WIDTH>(work, board);
    });
}

__device__ uint64_t now_ns() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// For one warp. Gives whether the order came in time.
__device__ bool await_order(const doorbell &bell, uint32_t number, uint64_t until_ns, bool is_first,
                            uint32_t *words) {
    const volatile uint64_t *const mine =
        lane_id() < ORDER_WORDS ? &bell.words[lane_id()] : &bell.dismissed;
    while (is_first || __all_sync(WHOLE_WARP, now_ns() < until_ns)) {
        const uint64_t word = *mine;
        if (__all_sync(WHOLE_WARP, lane_id() >= ORDER_WORDS || word >> 32 == number)) {
            if (lane_id() < ORDER_WORDS) words[lane_id()] = uint32_t(word);
            return true;
        }
        if (!is_first && __shfl_sync(WHOLE_WARP, word, ORDER_WORDS)) break;
    }
    return false;
}

__global__ void __launch_bounds__(LINGER_THREADS)
    linger(doorbell *bell, volatile uint64_t *answer_to, const uint32_t first_number) {
    __shared__ union {
        order whole;
        uint32_t words[ORDER_WORDS];
    } posted;
    __shared__ Board board;
    if (threadIdx.x < WARP) board[threadIdx.x] = 0;
    const uint64_t last_ns = now_ns() + 1000 * LINGER_LONGEST_US;
    uint32_t number = first_number;
    for (;; number++) {
        const bool came = warp_id() == 0 &&
                          await_order(*bell, number, min(now_ns() + 1000 * LINGER_IDLE_US, last_ns),
                                      number == first_number, posted.words);
        if (!__syncthreads_or(came)) break;
        const order what = posted.whole;
        const uint32_t result = run(what, board);
        if (threadIdx.x != 0) continue;
        if (what.sink == SINK_COMPACT) __threadfence();
        const bool searches = what.sink == SINK_FIRST;
        answer(answer_to, sink(what.sink), searches ? 0 : result, searches ? result : 0);
    }
    if (threadIdx.x == 0) bell->departure = 1ULL << 32 | number;
}

} // namespace

const void *linger_kernel() { return reinterpret_cast<const void *>(linger); }
