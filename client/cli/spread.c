#include "client/cli/spread.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "proto/util/base.h"

enum { MAX_THREADS = 16 }; /* memory is the limit well before that */

#define BYTES_FOR_A_THREAD (16 * MIB)

struct stretch {
    void (*work)(void *context, uint64_t first, uint64_t end);
    void *context;
    uint64_t first, end;
    pthread_t thread;
    bool has_thread;
};

static void *run_stretch(void *argument) {
    const struct stretch *stretch = argument;
    stretch->work(stretch->context, stretch->first, stretch->end);
    return NULL;
}

static uint64_t threads_for(uint64_t bytes) {
    cpu_set_t cores;
    if (bytes < 2 * BYTES_FOR_A_THREAD || sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
    return MIN(bytes / BYTES_FOR_A_THREAD, (uint64_t)MIN(CPU_COUNT(&cores), MAX_THREADS));
}

void spread(uint64_t count, uint64_t item_bytes,
            void (*work)(void *context, uint64_t first, uint64_t end), void *context) {
    struct stretch stretches[MAX_THREADS];
    const uint64_t length = divide_up(count, threads_for(count * item_bytes));
    unsigned used = 0;
    for (uint64_t first = 0; first < count; first += length) {
        struct stretch *stretch = &stretches[used++];
        *stretch = (struct stretch){work, context, first, .end = MIN(first + length, count)};
        stretch->has_thread = stretch->end < count &&
                              pthread_create(&stretch->thread, NULL, run_stretch, stretch) == 0;
        if (!stretch->has_thread) run_stretch(stretch);
    }
    while (used--)
        if (stretches[used].has_thread) pthread_join(stretches[used].thread, NULL);
}
