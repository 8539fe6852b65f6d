#include "daemon/reload.h"

#include "daemon/config/settings.h"
#include "daemon/peer/connection.h"
#include "daemon/sched/idle.h"
#include "daemon/server.h"
#include "daemon/transport/remote.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

/* The loop changes neither the options nor the tokens meanwhile. */
static void read_files(uv_work_t *work) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    reload->status = options_load(server->options->argv, &reload->options, &reload->error);
    /* A start has no old quota to keep, and so must bar that user. */
    if (reload->status == UNIQD_OK && policy_has_bad_quota(&reload->options.policy))
        reload->status = error_set(&reload->error, UNIQD_E_INVALID, "a user's quota has a mistake");
    if (reload->status == UNIQD_OK && server->tls)
        reload->status = remote_load(server->options, &reload->tls, &reload->error);
    if (remote_needs_tokens(server->options))
        reload->tokens_status =
            tokens_load(&reload->tokens, server->options->state_dir, &reload->tokens_error);
}

/* A tokens file that cannot be read revokes nothing, so it costs nobody their arrays. */
static bool has_revoked_token(const struct connection *connection) {
    const struct server *server = connection->server;
    uid_t holder;
    return connection->transport->needs_token && server->reload.tokens_status == UNIQD_OK &&
           (!tokens_identify(&server->tokens, connection->token, &holder) ||
            holder != connection->user->uid);
}

/* They could no longer even free what they hold. */
static void hang_up_on_those_shut_out(struct server *server) {
    for (struct connection *connection = LIST_FIRST(&server->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, of_server);
        if (connection->user && (connection->user->is_barred || has_revoked_token(connection)))
            connection->transport->hang_up(connection);
    }
}

/* Leaves the old ones in the reload. */
static void apply_tokens(struct server *server) {
    struct reload *reload = &server->reload;
    const struct tokens old_tokens = server->tokens;
    server->tokens = reload->tokens;
    reload->tokens = old_tokens;
    if (reload->tokens_status != UNIQD_OK)
        log_error("no token works until the next reload: %s", reload->tokens_error.message);
}

/* Leaves the old policy in the reload. */
static void apply_settings(struct server *server) {
    struct reload *reload = &server->reload;
    const struct policy old_policy = server->options->policy;
    settings_reload(server->options, &reload->options);
    server->options->bad_lines = reload->options.bad_lines;
    reload->options.policy = old_policy;
    tls_context_free(server->tls);
    server->tls = reload->tls;
    reload->tls = NULL;

    users_apply(&server->users, &reload->options.limits, &server->options->policy);
    membership_refresh_all(&server->users);
    uint64_t *totals = server->users.accounting.totals;
    totals[ACCOUNT_PINNED] = totals[ACCOUNT_HOST] = reload->options.memory_bytes;
    devices_note_limits(&server->devices);
    uv_timer_stop(&server->idle_timer);
    idle_watch(server);
    gpu_manager_review(server);
    log_line("reloaded the settings");
}

static void after_reading(uv_work_t *work, int status) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    if (reload->status == UNIQD_OK)
        reload->status =
            gpu_manager_check(&server->gpu_manager, &reload->options.gpus, &reload->error);
    reload->has_failed = reload->status != UNIQD_OK || reload->tokens_status != UNIQD_OK;
    apply_tokens(server);
    if (reload->status != UNIQD_OK)
        log_error("keeping the old settings: %s", reload->error.message);
    else if (!server->scheduler.stopping) apply_settings(server);
    hang_up_on_those_shut_out(server);
    options_free(&reload->options);
    tokens_free(&reload->tokens);
    tls_context_free(reload->tls);
    reload->tls = NULL;
    reload->is_working = false;
    if (reload->is_wanted_again) reload_start(server);
    else systemd_notify_ready(server);
}

void reload_start(struct server *server) {
    struct reload *reload = &server->reload;
    reload->is_wanted_again = reload->is_working;
    if (reload->is_working || server->scheduler.stopping) return;
    systemd_notify_reloading();
    reload->is_working = true;
    uv_queue_work(&server->loop, &reload->work, read_files, after_reading);
}
