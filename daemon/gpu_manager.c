#include "daemon/gpu_manager.h"

#include <stdio.h>

#include "daemon/util/log.h"
#include "proto/util/error.h"

enum { DRAIN_POLL_MS = 100, FIRST_RETRY_MS = 500, LAST_RETRY_MS = 16000 };

static bool has_name(const struct gpu_identity *gpu, const char *name) {
    char number[16];
    snprintf(number, sizeof number, "%u", gpu->number);
    return strcmp(name, number) == 0 || strcasecmp(name, gpu->uuid) == 0;
}

static unsigned times_wanted(const struct gpu_choice *choice, const struct gpu_identity *gpu) {
    unsigned times = choice->takes_all;
    for (unsigned i = 0; i < choice->count; i++) times += has_name(gpu, choice->names[i]);
    return times;
}

static uniqd_status check_names(const struct gpu_inventory *inventory,
                                const struct gpu_choice *choice, uniqd_error *err) {
    for (unsigned i = 0; i < choice->count; i++) {
        bool is_known = false;
        for (unsigned found = 0; found < inventory->count; found++)
            is_known |= has_name(&inventory->all[found], choice->names[i]);
        if (!is_known)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "gpus: there is no GPU '%s'; uniqd --list-gpus lists them",
                             choice->names[i]);
    }
    return UNIQD_OK;
}

uniqd_status gpu_manager_check(const struct gpu_manager *manager, const struct gpu_choice *choice,
                               uniqd_error *err) {
    return manager->inventory.count ? check_names(&manager->inventory, choice, err) : UNIQD_OK;
}

static bool wants_any(const struct gpu_choice *choice) {
    return choice->takes_all || choice->count;
}

/* Opening */

static void open_missing(uv_work_t *work) {
    struct gpu_change *change = CONTAINER_OF(work, struct gpu_change, work);
    struct gpu_inventory *inventory = &change->inventory;
    if (!inventory->count) change->status = probe_gpus(inventory, &change->error);
    if (change->status != UNIQD_OK) return;
    change->status = check_names(inventory, &change->choice, &change->error);
    for (unsigned found = 0; found < inventory->count; found++) {
        const unsigned wanted = times_wanted(&change->choice, &inventory->all[found]);
        for (unsigned held = change->held[found];
             held < wanted && change->opened_count < change->vacancies; held++) {
            const uniqd_status status = gpu_open(
                &inventory->all[found], &change->opened[change->opened_count], &change->error);
            if (status == UNIQD_OK)
                change->identities[change->opened_count++] = &inventory->all[found];
            else change->status = status;
        }
    }
}

static void plan_opening(struct gpu_manager *manager) {
    struct gpu_change *change = &manager->change;
    *change = (struct gpu_change){
        .choice = *manager->choice, .inventory = manager->inventory, .vacancies = MAX_GPUS};
    FOR_EACH_GPU (gpu, manager->devices) {
        if (gpu->state == DEVICE_VACANT) continue;
        change->vacancies--;
        /* A draining one counts too, and is opened anew once it has closed. */
        for (unsigned found = 0; found < manager->inventory.count; found++)
            change->held[found] += manager->inventory.all[found].number == gpu->backend->gpu;
    }
}

static void proceed(struct gpu_manager *manager);

static void on_retry(uv_timer_t *timer) {
    struct gpu_manager *manager = CONTAINER_OF(timer, struct gpu_manager, retry);
    manager->retry_ms = MIN(2 * manager->retry_ms, LAST_RETRY_MS);
    if (!gpu_driver_is_loaded()) {
        uv_timer_start(timer, on_retry, manager->retry_ms, 0);
        return;
    }
    manager->must_probe = true;
    proceed(manager);
}

static void note_failure(struct gpu_manager *manager, const uniqd_error *error) {
    if (strcmp(error->message, manager->last_failure.message) != 0)
        log_warning("%s: %s",
                    devices_first_gpu(manager->devices) ? "leaving out a GPU for now"
                                                        : "no GPU, so serving from the CPU",
                    error->message);
    manager->last_failure = manager->devices->no_gpu_reason = *error;
    uv_timer_start(&manager->retry, on_retry, manager->retry_ms, 0);
}

static void adopt_opened(struct gpu_manager *manager) {
    struct gpu_change *change = &manager->change;
    manager->inventory = change->inventory;
    for (unsigned i = 0; i < change->opened_count; i++) {
        const uniqd_status status =
            devices_add(manager->devices, change->opened[i], change->identities[i], &change->error);
        if (status != UNIQD_OK) change->status = status;
    }
    if (change->status == UNIQD_OK) manager->last_failure.message[0] = '\0';
}

/* Draining and closing */

static void refuse_waiters(struct device *gpu, uniqd_status status, const uniqd_error *error) {
    device_answer_waiters(gpu, status, error);
    reservation_refuse_all(gpu, status, error);
}

/* For a GPU that has nothing pinned. Whatever holds some of its memory holds a charge, until a
 * worker is freeing it. */
static bool can_close(const struct device *gpu) {
    return !gpu->load_jobs && !gpu->accounting->usage[gpu->slot].used &&
           TAILQ_EMPTY(&gpu->memory_waiters) && !gpu->allocator.being_freed &&
           !gpu->allocator.is_trimming && !gpu->card->sharing.is_probing;
}

static bool needs(const struct job *job, const struct device *gpu) {
    if (job->device == gpu) return true;
    FOR_EACH_SOURCE (source, job)
        if (source->copy && source->copy->location == gpu) return true;
    FOR_EACH_LOCK (lock, job) {
        const struct buffer *buffer = lock->buffer;
        if (buffer->location == gpu) return true;
        /* It holds up the unpinning; a job that waits behind that does not. */
        if (buffer->shared.pinner == gpu && lock->ticket.granted) return true;
    }
    return false;
}

static void interrupt_jobs(struct scheduler *scheduler, struct device *gpu) {
    uniqd_error error;
    error_format(&error, "the administrator took GPU %u back before this could finish",
                 gpu->backend->gpu);
    refuse_waiters(gpu, UNIQD_E_UNAVAILABLE, &error);
    const bool is_in_grace = now_us() < gpu->drained_us + IN_PLACE_GRACE_MS * UINT64_C(1000);
    const enum stop_mode mode = is_in_grace ? SPARE_IN_PLACE : ABORT_IN_PLACE;
    struct job *job;
    TAILQ_FOREACH (job, &scheduler->jobs.all, in_table)
        if (needs(job, gpu)) job_interrupt(job, mode, UNIQD_E_UNAVAILABLE, &error);
}

/* Clears a GPU of everything that needs its context. Gives true once it can be closed. */
static bool drain_advance(struct services *services, struct device *gpu) {
    /* Every time, since an allocation that was under way may have ended since. */
    handles_revoke(&services->connections.handles, gpu);
    cache_clear(gpu);
    const bool has_pins = buffers_unpin_for(gpu);
    if (now_us() >= gpu->drained_us) interrupt_jobs(&services->scheduler, gpu);
    return !has_pins && can_close(gpu);
}

static void close_parts(uv_work_t *work) {
    device_parts_close(&CONTAINER_OF(work, struct gpu_change, work)->parts);
}

static void on_review_timer(uv_timer_t *timer) {
    proceed(CONTAINER_OF(timer, struct gpu_manager, review_timer));
}

static void drain_unwanted(struct gpu_manager *manager) {
    const struct gpu_inventory *inventory = &manager->inventory;
    const struct gpu_choice *choice = manager->choice;
    for (const struct gpu_identity *found = inventory->all;
         found < inventory->all + inventory->count; found++) {
        unsigned kept = 0;
        FOR_EACH_GPU (gpu, manager->devices) {
            if (!device_serves(gpu) || gpu->backend->gpu != found->number) continue;
            if (++kept <= times_wanted(choice, found)) continue;
            log_line("gpu %u is being taken back", gpu->backend->gpu);
            gpu->state = DEVICE_DRAINING;
            gpu->drained_us =
                now_us() + manager->services->options->drain_seconds * UINT64_C(1000000);
        }
    }
    if (!wants_any(choice))
        error_format(&manager->devices->no_gpu_reason, "its settings say gpus = none");
}

/* Idle GPUs */

static void take_context(uv_work_t *work) {
    struct gpu_change *change = CONTAINER_OF(work, struct gpu_change, work);
    change->status = gpu_open(change->identities[0], change->opened, &change->error);
}

static void adopt_context(struct gpu_change *change) {
    struct device *gpu = change->gpu;
    if (change->status == UNIQD_OK)
        change->status = device_attach(gpu, change->opened[0], &change->error);
    gpu->wants_context = false;
    gpu->context_failed_us = change->status == UNIQD_OK ? 0 : now_us();
    if (change->status == UNIQD_OK) {
        log_line("gpu %u has its context again", gpu->backend->gpu);
        device_answer_waiters(gpu, UNIQD_OK, NULL);
        return;
    }
    uniqd_error error;
    error_format(&error, "the daemon gave its context back when idle, and cannot take it again: %s",
                 change->error.message);
    log_warning("%s", error.message);
    refuse_waiters(gpu, change->status == UNIQD_E_NOMEM ? UNIQD_E_NOMEM : UNIQD_E_UNAVAILABLE,
                   &error);
}

/* After a failure, only what cannot do without the GPU gets another try at once. */
static bool should_take_context(struct device *gpu) {
    if (gpu->state == DEVICE_CLOSING || gpu->state == DEVICE_VACANT) gpu->wants_context = false;
    if (TAILQ_EMPTY(&gpu->context_waiters) && TAILQ_EMPTY(&gpu->memory_waiters) &&
        gpu->context_failed_us &&
        now_us() < gpu->context_failed_us + LAST_RETRY_MS * UINT64_C(1000))
        gpu->wants_context = false;
    return gpu->wants_context;
}

/* Gives whether it has been idle for long enough. */
static bool note_idleness(struct device *gpu) {
    if (gpu->was_used || gpu->load_jobs || gpu->accounting->usage[gpu->slot].unreclaimable) {
        gpu->was_used = false;
        gpu->idle_since_us = now_us();
        return false;
    }
    return (now_us() - gpu->idle_since_us) / 1000 >= idle_period_ms(&gpu->accounting->limits);
}

/* Changes */

static void after_change(uv_work_t *work, int status) {
    struct gpu_manager *manager = CONTAINER_OF(work, struct gpu_manager, change.work);
    struct gpu_change *change = &manager->change;
    manager->is_working = false;
    if (!change->gpu) {
        adopt_opened(manager);
        if (change->status != UNIQD_OK) note_failure(manager, &change->error);
    } else if (change->identities[0]) {
        adopt_context(change);
    } else if (change->gpu->state == DEVICE_CLOSING) {
        log_line("gpu %u is given up", change->gpu->backend->gpu);
        devices_free_slot(manager->devices, change->gpu);
        manager->must_probe = true;
    } else {
        log_line("gpu %u is idle, and has given its context back", change->gpu->backend->gpu);
    }
    if (manager->has_stopped) return;
    drain_unwanted(manager); /* the settings may have changed meanwhile */
    proceed(manager);
}

static void start_change(struct gpu_manager *manager, uv_work_cb work) {
    manager->is_working = true;
    uv_queue_work(&manager->services->loop, &manager->change.work, work, after_change);
}

static void start_closing(struct gpu_manager *manager, struct device *gpu) {
    manager->change = (struct gpu_change){.gpu = gpu, .parts = device_take_parts(gpu)};
    start_change(manager, close_parts);
}

static void watch_idleness(struct gpu_manager *manager);

static void on_idle_timer(uv_timer_t *timer) {
    struct gpu_manager *manager = CONTAINER_OF(timer, struct gpu_manager, idle_timer);
    FOR_EACH_GPU (gpu, manager->devices) {
        if (!device_serves(gpu) || !device_has_context(gpu) || !note_idleness(gpu)) continue;
        cache_clear(gpu);
        if (!buffers_unpin_for(gpu) && can_close(gpu) && !manager->is_working)
            start_closing(manager, gpu);
        else uv_timer_start(timer, on_idle_timer, DRAIN_POLL_MS, 0);
    }
    watch_idleness(manager);
}

static void watch_idleness(struct gpu_manager *manager) {
    FOR_EACH_GPU (gpu, manager->devices)
        if (device_has_context(gpu) && !uv_is_active((uv_handle_t *)&manager->idle_timer))
            uv_timer_start(&manager->idle_timer, on_idle_timer,
                           idle_interval_ms(&gpu->accounting->limits), 0);
}

static void on_context_wanted(void *argument) {
    struct gpu_manager *manager = argument;
    if (!manager->has_stopped) uv_timer_start(&manager->review_timer, on_review_timer, 0, 0);
}

static void proceed(struct gpu_manager *manager) {
    FOR_EACH_GPU (gpu, manager->devices) {
        if (!manager->is_working && should_take_context(gpu)) {
            manager->change = (struct gpu_change){.gpu = gpu, .identities = {&gpu->card->identity}};
            start_change(manager, take_context);
        }
        if (gpu->state != DEVICE_DRAINING) continue;
        if (drain_advance(manager->services, gpu) && !manager->is_working) {
            gpu->state = DEVICE_CLOSING;
            start_closing(manager, gpu);
        } else {
            uv_timer_start(&manager->review_timer, on_review_timer, DRAIN_POLL_MS, 0);
        }
    }
    watch_idleness(manager);
    if (manager->must_probe && !manager->is_working && wants_any(manager->choice)) {
        manager->must_probe = false;
        plan_opening(manager);
        start_change(manager, open_missing);
    }
    manager->services->on_status_change(manager->services);
}

void gpu_manager_review(struct gpu_manager *manager) {
    uv_timer_stop(&manager->retry);
    uv_timer_stop(&manager->idle_timer);
    manager->retry_ms = FIRST_RETRY_MS;
    manager->must_probe = true;
    manager->last_failure.message[0] = '\0';
    error_format(&manager->devices->no_gpu_reason, "it is opening one");
    drain_unwanted(manager);
    proceed(manager);
}

uniqd_status gpu_manager_open(struct gpu_manager *manager, struct services *services,
                              bool is_strict, uniqd_error *err) {
    const struct gpu_choice *choice = &services->options->gpus;
    *manager =
        (struct gpu_manager){services, &services->devices, choice, .retry_ms = FIRST_RETRY_MS};
    uv_timer_init(&manager->services->loop, &manager->review_timer);
    uv_timer_init(&manager->services->loop, &manager->retry);
    uv_unref((uv_handle_t *)&manager->review_timer);
    uv_unref((uv_handle_t *)&manager->retry);
    uv_timer_init(&manager->services->loop, &manager->idle_timer);
    uv_unref((uv_handle_t *)&manager->idle_timer);
    manager->devices->on_context_wanted = on_context_wanted;
    manager->devices->manager = manager;
    if (!wants_any(choice)) {
        drain_unwanted(manager);
        log_line("no GPU, so serving from the CPU: %s", manager->devices->no_gpu_reason.message);
        return UNIQD_OK;
    }
    plan_opening(manager);
    open_missing(&manager->change.work);
    adopt_opened(manager);
    watch_idleness(manager);
    const struct gpu_change *first = &manager->change;
    if (first->status == UNIQD_OK) return UNIQD_OK;
    if (is_strict && choice->count)
        return error_set(err, first->status, "%s", first->error.message);
    note_failure(manager, &first->error);
    return UNIQD_OK;
}

void gpu_manager_stop(struct gpu_manager *manager) {
    manager->has_stopped = true;
    if (!manager->retry.loop) return;
    uv_close((uv_handle_t *)&manager->review_timer, NULL);
    uv_close((uv_handle_t *)&manager->idle_timer, NULL);
    uv_close((uv_handle_t *)&manager->retry, NULL);
    const uniqd_error error = {"the daemon is stopping"};
    FOR_EACH_GPU (gpu, manager->devices) refuse_waiters(gpu, UNIQD_E_UNAVAILABLE, &error);
}
