#include "daemon/gpu_manager.h"

#include <stdio.h>

#include "daemon/drain.h"
#include "daemon/server.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum { DRAIN_POLL_MS = 100, FIRST_RETRY_MS = 500, LAST_RETRY_MS = 16000 };

static struct server *server_of(struct gpu_manager *gpu_manager) {
    return CONTAINER_OF(gpu_manager, struct server, gpu_manager);
}

static bool is_called(const struct gpu_identity *gpu, const char *name) {
    char number[16];
    snprintf(number, sizeof number, "%u", gpu->number);
    return strcmp(name, number) == 0 || strcasecmp(name, gpu->uuid) == 0;
}

static unsigned times_wanted(const struct gpu_choice *choice, const struct gpu_identity *gpu) {
    unsigned times = choice->takes_all;
    for (unsigned i = 0; i < choice->count; i++) times += is_called(gpu, choice->names[i]);
    return times;
}

static uniqd_status check_names(const struct gpu_inventory *inventory,
                                const struct gpu_choice *choice, uniqd_error *err) {
    for (unsigned i = 0; i < choice->count; i++) {
        bool is_known = false;
        for (unsigned card = 0; card < inventory->count; card++)
            is_known |= is_called(&inventory->all[card], choice->names[i]);
        if (!is_known)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "gpus: there is no GPU '%s'; uniqd --list-gpus lists them",
                             choice->names[i]);
    }
    return UNIQD_OK;
}

uniqd_status gpu_manager_check(const struct gpu_manager *gpu_manager,
                               const struct gpu_choice *choice, uniqd_error *err) {
    return gpu_manager->inventory.count ? check_names(&gpu_manager->inventory, choice, err)
                                        : UNIQD_OK;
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
    for (unsigned card = 0; card < inventory->count; card++) {
        const unsigned wanted = times_wanted(&change->choice, &inventory->all[card]);
        for (unsigned held = change->held[card];
             held < wanted && change->opened_count < change->vacancies; held++) {
            const uniqd_status status = gpu_open(
                &inventory->all[card], &change->opened[change->opened_count], &change->error);
            if (status == UNIQD_OK) change->opened_count++;
            else change->status = status;
        }
    }
}

static void plan_opening(struct server *server) {
    struct gpu_manager *gpu_manager = &server->gpu_manager;
    struct gpu_change *change = &gpu_manager->change;
    *change = (struct gpu_change){.choice = server->options->gpus,
                                  .inventory = gpu_manager->inventory,
                                  .vacancies = MAX_GPUS};
    FOR_EACH_GPU (gpu, &server->devices) {
        if (gpu->state == DEVICE_VACANT) continue;
        change->vacancies--;
        /* One that is leaving counts too, and is opened anew once it has closed. */
        for (unsigned card = 0; card < gpu_manager->inventory.count; card++)
            change->held[card] += gpu_manager->inventory.all[card].number == gpu->backend->gpu;
    }
}

static void proceed(struct server *server);

static void on_retry(uv_timer_t *timer) {
    struct gpu_manager *gpu_manager = CONTAINER_OF(timer, struct gpu_manager, retry);
    gpu_manager->retry_ms = MIN(2 * gpu_manager->retry_ms, LAST_RETRY_MS);
    if (!gpu_driver_is_loaded()) {
        uv_timer_start(timer, on_retry, gpu_manager->retry_ms, 0);
        return;
    }
    gpu_manager->must_look = true;
    proceed(server_of(gpu_manager));
}

static void note_failure(struct server *server, const uniqd_error *error) {
    struct gpu_manager *gpu_manager = &server->gpu_manager;
    if (strcmp(error->message, gpu_manager->last_failure.message) != 0)
        log_warning("%s: %s",
                    devices_first_gpu(&server->devices) ? "leaving out a GPU for now"
                                                        : "no GPU, so serving from the CPU",
                    error->message);
    gpu_manager->last_failure = server->devices.no_gpu_reason = *error;
    uv_timer_start(&gpu_manager->retry, on_retry, gpu_manager->retry_ms, 0);
}

static void adopt_opened(struct server *server) {
    struct gpu_change *change = &server->gpu_manager.change;
    server->gpu_manager.inventory = change->inventory;
    for (unsigned i = 0; i < change->opened_count; i++) {
        const uniqd_status status =
            devices_add(&server->devices, change->opened[i], &change->error);
        if (status != UNIQD_OK) change->status = status;
    }
    if (change->status == UNIQD_OK) server->gpu_manager.last_failure.message[0] = '\0';
}

/* Closing */

static void close_drained(uv_work_t *work) {
    device_parts_close(&CONTAINER_OF(work, struct gpu_change, work)->parts);
}

static void on_drain_timer(uv_timer_t *timer) {
    proceed(server_of(CONTAINER_OF(timer, struct gpu_manager, drain_timer)));
}

static void dismiss_unwanted(struct server *server) {
    const struct gpu_inventory *inventory = &server->gpu_manager.inventory;
    const struct gpu_choice *choice = &server->options->gpus;
    for (const struct gpu_identity *card = inventory->all; card < inventory->all + inventory->count;
         card++) {
        unsigned kept = 0;
        FOR_EACH_GPU (gpu, &server->devices) {
            if (!device_serves(gpu) || gpu->backend->gpu != card->number) continue;
            if (++kept > times_wanted(choice, card)) drain_begin(server, gpu);
        }
    }
    if (!wants_any(choice))
        error_format(&server->devices.no_gpu_reason, "its settings say gpus = none");
}

static void after_change(uv_work_t *work, int status) {
    struct gpu_manager *gpu_manager = CONTAINER_OF(work, struct gpu_manager, change.work);
    struct server *server = server_of(gpu_manager);
    struct gpu_change *change = &gpu_manager->change;
    gpu_manager->is_working = false;
    if (change->drained) {
        log_line("gpu %u is given up", change->drained->backend->gpu);
        devices_free_slot(&server->devices, change->drained);
        gpu_manager->must_look = true;
    } else {
        adopt_opened(server);
        if (change->status != UNIQD_OK) note_failure(server, &change->error);
    }
    if (gpu_manager->has_stopped) return;
    dismiss_unwanted(server); /* the settings may have changed meanwhile */
    proceed(server);
}

static void start_change(struct server *server, uv_work_cb work) {
    server->gpu_manager.is_working = true;
    uv_queue_work(&server->loop, &server->gpu_manager.change.work, work, after_change);
}

static void proceed(struct server *server) {
    struct gpu_manager *gpu_manager = &server->gpu_manager;
    FOR_EACH_GPU (gpu, &server->devices) {
        if (gpu->state != DEVICE_DRAINING) continue;
        if (drain_advance(server, gpu) && !gpu_manager->is_working) {
            gpu_manager->change =
                (struct gpu_change){.drained = gpu, .parts = device_take_parts(gpu)};
            start_change(server, close_drained);
        } else {
            uv_timer_start(&gpu_manager->drain_timer, on_drain_timer, DRAIN_POLL_MS, 0);
        }
    }
    if (gpu_manager->must_look && !gpu_manager->is_working && wants_any(&server->options->gpus)) {
        gpu_manager->must_look = false;
        plan_opening(server);
        start_change(server, open_missing);
    }
    systemd_notify_status(server);
}

void gpu_manager_review(struct server *server) {
    struct gpu_manager *gpu_manager = &server->gpu_manager;
    uv_timer_stop(&gpu_manager->retry);
    gpu_manager->retry_ms = FIRST_RETRY_MS;
    gpu_manager->must_look = true;
    gpu_manager->last_failure.message[0] = '\0';
    error_format(&server->devices.no_gpu_reason, "it is opening one");
    dismiss_unwanted(server);
    proceed(server);
}

uniqd_status gpu_manager_open(struct server *server, bool insists, uniqd_error *err) {
    struct gpu_manager *gpu_manager = &server->gpu_manager;
    const struct gpu_choice *choice = &server->options->gpus;
    gpu_manager->retry_ms = FIRST_RETRY_MS;
    uv_timer_init(&server->loop, &gpu_manager->drain_timer);
    uv_timer_init(&server->loop, &gpu_manager->retry);
    uv_unref((uv_handle_t *)&gpu_manager->drain_timer);
    uv_unref((uv_handle_t *)&gpu_manager->retry);
    if (!wants_any(choice)) {
        dismiss_unwanted(server);
        log_line("no GPU, so serving from the CPU: %s", server->devices.no_gpu_reason.message);
        return UNIQD_OK;
    }
    plan_opening(server);
    open_missing(&gpu_manager->change.work);
    adopt_opened(server);
    const struct gpu_change *first = &gpu_manager->change;
    if (first->status == UNIQD_OK) return UNIQD_OK;
    if (insists && choice->count) return error_set(err, first->status, "%s", first->error.message);
    note_failure(server, &first->error);
    return UNIQD_OK;
}

void gpu_manager_stop(struct gpu_manager *gpu_manager) {
    gpu_manager->has_stopped = true;
    if (!gpu_manager->retry.loop) return;
    uv_close((uv_handle_t *)&gpu_manager->drain_timer, NULL);
    uv_close((uv_handle_t *)&gpu_manager->retry, NULL);
}
