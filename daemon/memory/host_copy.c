#include "daemon/memory/host_copy.h"

#include <stdlib.h>

#include "daemon/memory/reservation.h"

/* It loads in a fraction of the time slice that a job would wait for. */
#define MAX_COPIED_BYTES (4 * MIB)

struct host_loader {
    struct work_item item;
    struct buffer *source;
    struct copy *copy;
    struct lock_ticket ticket; /* its own, since the job that asked may end first */
    uniqd_status status;
};

bool host_copy_serves(const struct buffer *buffer) {
    return buffer->host_copy ||
           (device_is_shared(buffer->location) && buffer->kind == BUFFER_RESIDENT &&
            !buffer_is_set(buffer) && buffer->bytes && buffer->bytes <= MAX_COPIED_BYTES);
}

static void run_load(struct work_item *item) {
    struct host_loader *load = CONTAINER_OF(item, struct host_loader, item);
    struct buffer *to = load->copy->buffer;
    struct backend *cpu = to->location->backend, *gpu = load->source->location->backend;
    load->status = cpu->ops->reserve(cpu, to->bytes, (void **)&to->data, NULL);
    if (load->status == UNIQD_OK)
        load->status = gpu->ops->copy(gpu, to->data, load->source->data, to->bytes, NULL);
}

/* A job that waits for a failed load reads the GPU instead, and meets any lasting error there. */
static void after_load(struct work_item *item) {
    struct host_loader *load = CONTAINER_OF(item, struct host_loader, item);
    if (load->status != UNIQD_OK && !load->copy->is_evicted) copy_evict(load->copy);
    copy_end_load(load->copy);
    rwlock_release(&load->source->lock, &load->ticket);
    buffer_unref(load->source);
    free(load);
}

void host_copy_load(struct buffer *buffer) {
    if (buffer->host_copy || !host_copy_serves(buffer)) return;
    struct user *user = buffer->charge.user;
    struct host_loader *load = malloc(sizeof *load);
    struct copy *copy = load ? reservation_try_copy(devices_cpu(buffer->location->devices), user,
                                                    buffer->bytes, &buffer->host_copy)
                             : NULL;
    if (!copy) {
        free(load);
        return;
    }
    buffer->drop_host_copy = host_copy_drop;
    *load = (struct host_loader){
        {.run = run_load, .done = after_load}, buffer_ref(buffer), .copy = copy};
    rwlock_join(&buffer->lock, &load->ticket);
    work_start(&load->item, user, WORK_ALLOCATION);
}
