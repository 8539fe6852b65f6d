#include "tests/bench/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <xxhash.h>

#include "proto/util/base.h"

enum { MAX_THREADS = 64, SMALLEST_PART = 2 * MIB };

struct parallel_part {
    void (*work)(void *context, uint64_t begin, uint64_t end);
    void *context;
    uint64_t begin, end;
    pthread_t thread;
    bool has_thread;
};

unsigned core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void *run_part(void *argument) {
    const struct parallel_part *part = argument;
    part->work(part->context, part->begin, part->end);
    return NULL;
}

void parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                  void *context) {
    const unsigned threads = MIN(core_count(), MAX_THREADS);
    const uint64_t step = round_up(divide_up(count, threads), SMALLEST_PART);
    struct parallel_part parts[MAX_THREADS];
    size_t part_count = 0;
    for (uint64_t begin = 0; begin < count; begin += step) {
        struct parallel_part *part = &parts[part_count++];
        *part = (struct parallel_part){work, context, begin, .end = MIN(begin + step, count)};
        part->has_thread =
            part->end < count && !pthread_create(&part->thread, NULL, run_part, part);
        if (!part->has_thread) run_part(part);
    }
    for (size_t i = 0; i < part_count; i++)
        if (parts[i].has_thread) pthread_join(parts[i].thread, NULL);
}

struct comparison {
    const char *a, *b;
    atomic_bool differ;
};

static void compare_part(void *context, uint64_t begin, uint64_t end) {
    struct comparison *comparison = context;
    if (memcmp(comparison->a + begin, comparison->b + begin, end - begin) != 0)
        comparison->differ = true;
}

bool parallel_equal(const void *a, const void *b, size_t bytes) {
    struct comparison comparison = {.a = a, .b = b};
    parallel_for(bytes, compare_part, &comparison);
    return !comparison.differ;
}

struct digest {
    const char *data;
    uint64_t seed;
    _Atomic uint64_t sum;
};

static void digest_part(void *context, uint64_t begin, uint64_t end) {
    struct digest *digest = context;
    digest->sum += XXH3_64bits_withSeed(digest->data + begin, end - begin, digest->seed + begin);
}

uint64_t parallel_digest(const void *data, size_t bytes, uint64_t seed) {
    struct digest digest = {.data = data, .seed = seed};
    parallel_for(bytes, digest_part, &digest);
    return digest.sum;
}
