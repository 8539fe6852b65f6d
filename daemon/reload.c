#include "daemon/reload.h"

#include "daemon/connection.h"
#include "daemon/idle.h"
#include "daemon/log.h"
#include "daemon/remote.h"
#include "daemon/server.h"
#include "daemon/settings.h"

/* The loop changes neither the options nor the tokens meanwhile. */
static void read_files(uv_work_t *work) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    reload->status = options_load(server->options->argv, &reload->options, &reload->error);
    if (reload->status == UNIQD_OK && server->tokens.is_loaded)
        reload->status = tokens_load(&reload->tokens, server->options->state_dir, &reload->error);
    if (reload->status == UNIQD_OK && server->tls)
        reload->status = remote_load(server->options, &reload->tls, &reload->error);
}

static void hang_up_on_barred_users(struct server *server) {
    for (struct connection *connection = LIST_FIRST(&server->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, of_server);
        if (connection->user && connection->user->is_barred)
            connection->transport->hang_up(connection);
    }
}

/* Leaves the old options and tokens in the reload. */
static void apply(struct server *server) {
    struct reload *reload = &server->reload;
    const struct policy old_policy = server->options->policy;
    const struct tokens old_tokens = server->tokens;
    settings_reload(server->options, &reload->options);
    server->tokens = reload->tokens;
    reload->options.policy = old_policy;
    reload->tokens = old_tokens;
    tls_context_free(server->tls);
    server->tls = reload->tls;
    reload->tls = NULL;

    users_apply(&server->users, &reload->options.limits, &server->options->policy);
    hang_up_on_barred_users(server);
    devices_note_limits(&server->devices);
    uv_timer_stop(&server->idle_timer);
    idle_watch(server);
    fleet_review(server);
    log_line("reloaded the settings");
}

static void after_reading(uv_work_t *work, int status) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    if (reload->status == UNIQD_OK)
        reload->status = fleet_check(&server->fleet, &reload->options.gpus, &reload->error);
    reload->has_failed = reload->status != UNIQD_OK;
    if (reload->has_failed) log_error("keeping the old settings: %s", reload->error.message);
    else if (!server->scheduler.stopping) apply(server);
    options_free(&reload->options);
    tokens_free(&reload->tokens);
    tls_context_free(reload->tls);
    reload->tls = NULL;
    reload->is_working = false;
    if (reload->is_wanted_again) reload_start(server);
    else manager_tell_ready(server);
}

void reload_start(struct server *server) {
    struct reload *reload = &server->reload;
    reload->is_wanted_again = reload->is_working;
    if (reload->is_working || server->scheduler.stopping) return;
    manager_tell_reloading();
    reload->is_working = true;
    uv_queue_work(&server->loop, &reload->work, read_files, after_reading);
}
