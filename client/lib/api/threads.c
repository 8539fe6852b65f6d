/* The embedded back end's thread pool, which the program may use to prepare its arrays. */
#include "client/lib/api/common.h"
#include "client/lib/memory/embedded.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/pool.h"

struct parallel_loop {
    void (*work)(void *context, uint64_t first, uint64_t end);
    void *context;
    uint64_t count, chunk;
};

uniqd_status uniqd_thread_count(unsigned *out, uniqd_error *err) {
    REQUIRE(out);
    struct backend *cpu;
    TRY(embedded_backend(&cpu, err));
    *out = pool_size(cpu_pool(cpu));
    return UNIQD_OK;
}

static void run_chunk(void *context, uint64_t index, unsigned thread) {
    const struct parallel_loop *loop = context;
    const uint64_t first = index * loop->chunk;
    loop->work(loop->context, first, first + MIN(loop->chunk, loop->count - first));
}

void uniqd_parallel_for(uint64_t count, uint64_t grain,
                        void (*work)(void *context, uint64_t first, uint64_t end), void *context) {
    const uint64_t grains = count / MAX(grain, 1);
    struct backend *cpu;
    if (grains < 2 || embedded_backend(&cpu, NULL) != UNIQD_OK) {
        if (count) work(context, 0, count);
        return;
    }
    const unsigned threads = (unsigned)MIN(grains, pool_size(cpu_pool(cpu)));
    struct parallel_loop loop = {work, context, count, .chunk = divide_up(count, threads)};
    pool_for(cpu_pool(cpu), threads, divide_up(count, loop.chunk), run_chunk, &loop);
}
