#include "daemon/device/disposal.h"

#include <stdalign.h>
#include <stdlib.h>

struct disposal {
    uv_work_t work;
    struct device *location;
    void (*end)(void *thing);
    alignas(max_align_t) char thing[];
};

static void run(uv_work_t *work) {
    struct disposal *disposal = CONTAINER_OF(work, struct disposal, work);
    disposal->end(disposal->thing);
    if (disposal->location) disposal->location->headroom.being_freed--;
}

static void after_run(uv_work_t *work, int status) {
    free(CONTAINER_OF(work, struct disposal, work));
}

void dispose(uv_loop_t *loop, struct device *location, void (*end)(void *thing), void *thing,
             size_t size) {
    if (location) trimmer_postpone(&location->trimmer);
    struct disposal *disposal = malloc(sizeof *disposal + size);
    if (!disposal) {
        end(thing);
        return;
    }
    *disposal = (struct disposal){.location = location, .end = end};
    memcpy(disposal->thing, thing, size);
    if (location) location->headroom.being_freed++;
    uv_queue_work(loop, &disposal->work, run, after_run);
}
