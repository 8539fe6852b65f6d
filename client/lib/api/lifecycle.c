/* Opening and closing clients, and carrying them across fork(). */
#include <search.h>
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/api/submissions.h"
#include "client/lib/memory/embedded.h"
#include "client/lib/memory/range_lock.h"
#include "client/lib/transport/link_nng.h"

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, uniqd_client) clients;

/* Takes every lock, so that the child copies consistent state. Pairs with unlock_clients(). */
static void before_fork(void) {
    pthread_mutex_lock(&clients_lock);
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) channel_lock(&client->channel);
    shared_arrays_before_fork();
}

static void unlock_clients(void) {
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) channel_unlock(&client->channel);
    pthread_mutex_unlock(&clients_lock);
}

static void after_fork_in_parent(void) {
    shared_arrays_after_fork(false);
    unlock_clients();
}

static void after_fork_in_child(void) {
    shared_arrays_after_fork(true);
    range_locks_after_fork();
    link_nng_after_fork();
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) {
        channel_after_fork(&client->channel);
        submissions_reset(&client->submissions);
        ipc_exports_init(&client->exports, &client->channel);
        regions_clear(&client->regions, true);
    }
    unlock_clients();
}

static void register_fork_handlers(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static uniqd_client *client_new(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
    uniqd_client *client = calloc(1, sizeof *client);
    if (!client) return NULL;
    channel_init(&client->channel);
    client->regions =
        (struct regions){&client->channel, .all = TAILQ_HEAD_INITIALIZER(client->regions.all)};
    ipc_exports_init(&client->exports, &client->channel);
    submissions_reset(&client->submissions);
    pthread_mutex_lock(&clients_lock);
    LIST_INSERT_HEAD(&clients, client, entry);
    pthread_mutex_unlock(&clients_lock);
    return client;
}

static uniqd_status configure(uniqd_client *client, const uniqd_options *options,
                              uniqd_error *err) {
    client->timeout_us = options->timeout_us;
    client->on = options->on;
    if (!place_name(client->on))
        return error_set(err, UNIQD_E_INVALID, "the options have the unknown place %d", client->on);
    const char *on = client->on ? NULL : option_or_env(NULL, "UNIQD_ON");
    if (on && !place_from_name(on, &client->on))
        return error_set(err, UNIQD_E_INVALID,
                         "UNIQD_ON is '%.40s', not one of auto, gpu, cpu, caller and stream", on);
    TRY(embedded_threads_setting(&(unsigned){0}, err)); /* so that a mistake shows at once */
    return channel_open(&client->channel, options, err);
}

uniqd_status uniqd_connect(const uniqd_options *options, uniqd_client **out, uniqd_error *err) {
    REQUIRE(out);
    uniqd_options known = {0};
    if (options) TRY(read_sized(&known, sizeof known, options, "uniqd_options", err));
    uniqd_client *client = client_new();
    if (!client) return error_set(err, UNIQD_E_NOMEM, "no memory for a client");
    const uniqd_status status = WITH_LOCK(&client->channel, configure(client, &known, err));
    if (status == UNIQD_OK) *out = client;
    else uniqd_close(client);
    return status;
}

void uniqd_close(uniqd_client *client) {
    if (!client) return;
    channel_lock(&client->channel);
    submissions_cancel_all(client);
    ipc_exports_destroy(&client->exports);
    regions_clear(&client->regions, false);
    channel_close_link(&client->channel); /* while listed, or a fork could keep the socket open */
    channel_unlock(&client->channel);

    pthread_mutex_lock(&clients_lock);
    LIST_REMOVE(client, entry);
    pthread_mutex_unlock(&clients_lock);
    tdestroy(client->zips, free);
    channel_destroy(&client->channel);
    free(client);
}

const char *uniqd_address(const uniqd_client *client) {
    return client ? channel_address(&client->channel) : NULL;
}

const char *uniqd_hidden_address(const uniqd_client *client) {
    return client ? search_shadowed(&client->channel.search, client->channel.address) : NULL;
}
