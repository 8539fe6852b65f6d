#include "daemon/fleet.h"

#include <stdio.h>

#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/vacate.h"
#include "proto/util/error.h"

enum { VACATING_MS = 100, FIRST_RETRY_MS = 500, LAST_RETRY_MS = 16000 };

static struct server *server_of(struct fleet *fleet) {
    return CONTAINER_OF(fleet, struct server, fleet);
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

static uniqd_status check_names(const struct gpu_roster *roster, const struct gpu_choice *choice,
                                uniqd_error *err) {
    for (unsigned i = 0; i < choice->count; i++) {
        bool is_known = false;
        for (unsigned card = 0; card < roster->count; card++)
            is_known |= is_called(&roster->all[card], choice->names[i]);
        if (!is_known)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "gpus: there is no GPU '%s'; uniqd --list-gpus lists them",
                             choice->names[i]);
    }
    return UNIQD_OK;
}

uniqd_status fleet_check(const struct fleet *fleet, const struct gpu_choice *choice,
                         uniqd_error *err) {
    return fleet->roster.count ? check_names(&fleet->roster, choice, err) : UNIQD_OK;
}

static bool wants_any(const struct gpu_choice *choice) {
    return choice->takes_all || choice->count;
}

/* Opening */

static void open_missing(uv_work_t *work) {
    struct gpu_change *change = CONTAINER_OF(work, struct gpu_change, work);
    struct gpu_roster *roster = &change->roster;
    if (!roster->count) change->status = probe_gpus(roster, &change->error);
    if (change->status != UNIQD_OK) return;
    change->status = check_names(roster, &change->choice, &change->error);
    for (unsigned card = 0; card < roster->count; card++) {
        const unsigned wanted = times_wanted(&change->choice, &roster->all[card]);
        for (unsigned held = change->held[card];
             held < wanted && change->opened_count < change->vacancies; held++) {
            const uniqd_status status =
                gpu_open(&roster->all[card], &change->opened[change->opened_count], &change->error);
            if (status == UNIQD_OK) change->opened_count++;
            else change->status = status;
        }
    }
}

static void plan_opening(struct server *server) {
    struct fleet *fleet = &server->fleet;
    struct gpu_change *change = &fleet->change;
    *change = (struct gpu_change){
        .choice = server->options->gpus, .roster = fleet->roster, .vacancies = MAX_GPUS};
    FOR_EACH_GPU (gpu, &server->devices) {
        if (gpu->state == DEVICE_VACANT) continue;
        change->vacancies--;
        /* One that is leaving counts too, and is opened anew once it has closed. */
        for (unsigned card = 0; card < fleet->roster.count; card++)
            change->held[card] += fleet->roster.all[card].number == gpu->backend->gpu;
    }
}

static void go_on(struct server *server);

static void on_retry(uv_timer_t *timer) {
    struct fleet *fleet = CONTAINER_OF(timer, struct fleet, retry);
    fleet->retry_ms = MIN(2 * fleet->retry_ms, LAST_RETRY_MS);
    if (!gpu_driver_is_loaded()) {
        uv_timer_start(timer, on_retry, fleet->retry_ms, 0);
        return;
    }
    fleet->must_look = true;
    go_on(server_of(fleet));
}

static void note_failure(struct server *server, const uniqd_error *error) {
    struct fleet *fleet = &server->fleet;
    if (strcmp(error->message, fleet->last_failure.message) != 0)
        log_warning("%s: %s",
                    devices_first_gpu(&server->devices) ? "leaving out a GPU for now"
                                                        : "no GPU, so serving from the CPU",
                    error->message);
    fleet->last_failure = server->devices.no_gpu_reason = *error;
    uv_timer_start(&fleet->retry, on_retry, fleet->retry_ms, 0);
}

static void adopt_opened(struct server *server) {
    struct gpu_change *change = &server->fleet.change;
    server->fleet.roster = change->roster;
    for (unsigned i = 0; i < change->opened_count; i++) {
        const uniqd_status status =
            devices_add(&server->devices, change->opened[i], &change->error);
        if (status != UNIQD_OK) change->status = status;
    }
    if (change->status == UNIQD_OK) server->fleet.last_failure.message[0] = '\0';
}

/* Closing */

static void close_leaver(uv_work_t *work) {
    device_parts_close(&CONTAINER_OF(work, struct gpu_change, work)->parts);
}

static void on_vacating(uv_timer_t *timer) {
    go_on(server_of(CONTAINER_OF(timer, struct fleet, vacating)));
}

static void dismiss_unwanted(struct server *server) {
    const struct gpu_roster *roster = &server->fleet.roster;
    const struct gpu_choice *choice = &server->options->gpus;
    for (const struct gpu_identity *card = roster->all; card < roster->all + roster->count;
         card++) {
        unsigned kept = 0;
        FOR_EACH_GPU (gpu, &server->devices) {
            if (!device_serves(gpu) || gpu->backend->gpu != card->number) continue;
            if (++kept > times_wanted(choice, card)) vacate_begin(server, gpu);
        }
    }
    if (!wants_any(choice))
        error_format(&server->devices.no_gpu_reason, "its settings say gpus = none");
}

static void after_change(uv_work_t *work, int status) {
    struct fleet *fleet = CONTAINER_OF(work, struct fleet, change.work);
    struct server *server = server_of(fleet);
    struct gpu_change *change = &fleet->change;
    fleet->is_working = false;
    if (change->leaver) {
        log_line("gpu %u is given up", change->leaver->backend->gpu);
        devices_vacate(&server->devices, change->leaver);
        fleet->must_look = true;
    } else {
        adopt_opened(server);
        if (change->status != UNIQD_OK) note_failure(server, &change->error);
    }
    if (fleet->has_stopped) return;
    dismiss_unwanted(server); /* the settings may have changed meanwhile */
    go_on(server);
}

static void start_change(struct server *server, uv_work_cb work) {
    server->fleet.is_working = true;
    uv_queue_work(&server->loop, &server->fleet.change.work, work, after_change);
}

static void go_on(struct server *server) {
    struct fleet *fleet = &server->fleet;
    FOR_EACH_GPU (gpu, &server->devices) {
        if (gpu->state != DEVICE_LEAVING) continue;
        if (vacate_advance(server, gpu) && !fleet->is_working) {
            fleet->change = (struct gpu_change){.leaver = gpu, .parts = device_take_parts(gpu)};
            start_change(server, close_leaver);
        } else {
            uv_timer_start(&fleet->vacating, on_vacating, VACATING_MS, 0);
        }
    }
    if (fleet->must_look && !fleet->is_working && wants_any(&server->options->gpus)) {
        fleet->must_look = false;
        plan_opening(server);
        start_change(server, open_missing);
    }
    manager_tell_status(server);
}

void fleet_review(struct server *server) {
    struct fleet *fleet = &server->fleet;
    uv_timer_stop(&fleet->retry);
    fleet->retry_ms = FIRST_RETRY_MS;
    fleet->must_look = true;
    fleet->last_failure.message[0] = '\0';
    error_format(&server->devices.no_gpu_reason, "it is opening one");
    dismiss_unwanted(server);
    go_on(server);
}

uniqd_status fleet_open(struct server *server, bool insists, uniqd_error *err) {
    struct fleet *fleet = &server->fleet;
    const struct gpu_choice *choice = &server->options->gpus;
    fleet->retry_ms = FIRST_RETRY_MS;
    uv_timer_init(&server->loop, &fleet->vacating);
    uv_timer_init(&server->loop, &fleet->retry);
    uv_unref((uv_handle_t *)&fleet->vacating);
    uv_unref((uv_handle_t *)&fleet->retry);
    if (!wants_any(choice)) {
        dismiss_unwanted(server);
        log_line("no GPU, so serving from the CPU: %s", server->devices.no_gpu_reason.message);
        return UNIQD_OK;
    }
    plan_opening(server);
    open_missing(&fleet->change.work);
    adopt_opened(server);
    const struct gpu_change *first = &fleet->change;
    if (first->status == UNIQD_OK) return UNIQD_OK;
    if (insists && choice->count) return error_set(err, first->status, "%s", first->error.message);
    note_failure(server, &first->error);
    return UNIQD_OK;
}

void fleet_stop(struct fleet *fleet) {
    fleet->has_stopped = true;
    if (!fleet->retry.loop) return;
    uv_close((uv_handle_t *)&fleet->vacating, NULL);
    uv_close((uv_handle_t *)&fleet->retry, NULL);
}
