#include "daemon/reload.h"

#include "daemon/config/options.h"
#include "daemon/quota/groups.h"
#include "daemon/rpc/token_changes.h"
#include "daemon/systemd.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

/* The loop changes neither the options nor the tokens meanwhile. */
static void read_files(uv_work_t *work) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    token_changes_apply(&reload->token_changes, server->services.options->state_dir);
    reload->status = options_load(server->services.options->argv, &reload->options, &reload->error);
    /* A start has no old quota to keep, and so must bar that user. */
    if (reload->status == UNIQD_OK && policy_has_bad_quota(&reload->options.policy))
        reload->status = error_set(&reload->error, UNIQD_E_INVALID, "a user's quota has a mistake");
    if (reload->status == UNIQD_OK && server->listeners.context.tls)
        reload->status = listeners_load_tls(server->services.options, &reload->tls, &reload->error);
    if (listeners_need_tokens(server->services.options))
        reload->tokens_status = tokens_load(&reload->tokens, server->services.options->state_dir,
                                            &reload->tokens_error);
}

/* A tokens file that cannot be read revokes nothing, so it costs nobody their arrays. */
static bool has_revoked_token(const struct server *server, const struct connection *connection) {
    uid_t holder;
    return connection->transport->needs_token && server->reload.tokens_status == UNIQD_OK &&
           (!tokens_identify(&server->services.tokens, connection->token, &holder) ||
            holder != connection->user->uid);
}

/* They could no longer even free what they hold. */
static void close_revoked_connections(struct server *server) {
    for (struct connection *connection = LIST_FIRST(&server->services.connections.all), *next;
         connection; connection = next) {
        next = LIST_NEXT(connection, link);
        if (connection->user &&
            (connection->user->is_barred || has_revoked_token(server, connection)))
            connection->transport->hang_up(connection);
    }
}

/* Leaves the old ones in the reload. */
static void apply_tokens(struct server *server) {
    struct reload *reload = &server->reload;
    const struct tokens old_tokens = server->services.tokens;
    server->services.tokens = reload->tokens;
    reload->tokens = old_tokens;
    if (reload->tokens_status != UNIQD_OK)
        log_error("no token works until the next reload: %s", reload->tokens_error.message);
}

/* Leaves the old policy in the reload. */
static void apply_settings(struct server *server) {
    struct reload *reload = &server->reload;
    struct services *services = &server->services;
    const struct policy old_policy = services->options->policy;
    settings_reload(services->options, &reload->options);
    services->options->bad_lines = reload->options.bad_lines;
    reload->options.policy = old_policy;
    tls_context_free(server->listeners.context.tls);
    server->listeners.context.tls = reload->tls;
    reload->tls = NULL;

    users_apply(&services->users, &reload->options.limits, &services->options->policy);
    groups_refresh_all(&services->users);
    uint64_t *totals = services->users.accounting.totals;
    totals[ACCOUNT_PINNED] = totals[ACCOUNT_HOST] = reload->options.memory_bytes;
    devices_note_limits(&services->devices);
    uv_timer_stop(&services->idle.timer);
    idle_watch(&services->idle);
    gpu_manager_review(&server->gpus);
    log_line("reloaded the settings");
}

static void after_reading(uv_work_t *work, int status) {
    struct server *server = CONTAINER_OF(work, struct server, reload.work);
    struct reload *reload = &server->reload;
    if (reload->status == UNIQD_OK)
        reload->status = gpu_manager_check(&server->gpus, &reload->options.gpus, &reload->error);
    reload->has_failed = reload->status != UNIQD_OK || reload->tokens_status != UNIQD_OK;
    apply_tokens(server);
    if (reload->status != UNIQD_OK)
        log_error("keeping the old settings: %s", reload->error.message);
    else if (!services_are_stopping(&server->services)) apply_settings(server);
    close_revoked_connections(server);
    token_changes_answer(&reload->token_changes, reload->tokens_status, &reload->tokens_error);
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
    if (reload->is_working) return;
    if (services_are_stopping(&server->services)) {
        token_changes_answer(&server->services.token_changes, UNIQD_E_UNAVAILABLE,
                             &(uniqd_error){"the daemon is stopping"});
        return;
    }
    STAILQ_INIT(&reload->token_changes);
    STAILQ_CONCAT(&reload->token_changes, &server->services.token_changes);
    systemd_notify_reloading();
    reload->is_working = true;
    uv_queue_work(&server->services.loop, &reload->work, read_files, after_reading);
}
