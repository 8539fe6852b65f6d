#include "client/lib/job/client.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/memory/embedded.h"
#include "client/lib/memory/range_lock.h"
#include "client/lib/transport/credentials.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

/* A larger size is a field that was never set. */
enum { MAX_STRUCT_BYTES = 4096 };

/* fork() */

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, uniqd_client) clients;

static void lock_clients(void) {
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

static void resume_parent(void) {
    shared_arrays_after_fork(false);
    unlock_clients();
}

static void drop_inheritance(void) {
    shared_arrays_after_fork(true);
    range_locks_after_fork();
    link_nng_after_fork();
    embedded_after_fork();
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) {
        channel_after_fork(&client->channel);
        submissions_forget(&client->submissions);
        regions_after_fork(&client->regions);
    }
    unlock_clients();
}

static void watch_for_fork(void) { pthread_atfork(lock_clients, resume_parent, drop_inheritance); }

static uniqd_client *client_new(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    uniqd_client *client = calloc(1, sizeof *client);
    if (!client) return NULL;
    channel_init(&client->channel);
    regions_init(&client->regions, &client->channel);
    submissions_init(&client->submissions);
    pthread_mutex_lock(&clients_lock);
    LIST_INSERT_HEAD(&clients, client, entry);
    pthread_mutex_unlock(&clients_lock);
    return client;
}

/* Checks that several calls share */

static uniqd_error why_embedded(const uniqd_client *client) {
    uniqd_error why = {"the client's address is " EMBEDDED_ADDRESS};
    if (channel_searches(&client->channel)) search_explain(&client->channel.search, &why);
    return why;
}

uniqd_status client_lacks_daemon(const uniqd_client *client, const char *wanted, uniqd_error *err) {
    return error_set(err, UNIQD_E_UNAVAILABLE, "%s needs a daemon, but %s", wanted,
                     why_embedded(client).message);
}

uniqd_status client_needs_daemon(uniqd_client *client, const char *wanted, uniqd_error *err) {
    return client_is_embedded(client) ? client_lacks_daemon(client, wanted, err) : UNIQD_OK;
}

uniqd_status client_check_place(uniqd_client *client, uniqd_place on, uniqd_error *err) {
    if (!place_name(on)) return error_set(err, UNIQD_E_INVALID, "unknown place %d", on);
    if (on == UNIQD_ON_AUTO || on == UNIQD_ON_CALLER) return UNIQD_OK;
    return client_needs_daemon(client, on == UNIQD_ON_GPU ? "the place gpu" : "the place cpu", err);
}

uniqd_status client_unknown_handle(const uniqd_client *client, uint64_t handle, uniqd_error *err) {
    if (handle & DAEMON_HANDLE_BIT)
        return error_set(err, UNIQD_E_HANDLE, "the handle %#" PRIx64 " is a daemon's, but %s",
                         handle, why_embedded(client).message);
    return error_set(err, UNIQD_E_HANDLE, "the handle %#" PRIx64 " was freed or never issued",
                     handle);
}

uniqd_status read_sized(void *to, size_t size, const void *from, const char *what,
                        uniqd_error *err) {
    const size_t given = *(const size_t *)from;
    if (given < sizeof given || given > MAX_STRUCT_BYTES)
        return error_set(err, UNIQD_E_INVALID, "the size field is %zu; set it to sizeof(%s)", given,
                         what);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return error_set(err, UNIQD_E_INVALID, "%s sets a field that libuniqd %s does not know",
                             what, UNIQD_VERSION);
    if (given < size) memset(to, 0, size);
    memcpy(to, from, MIN(given, size));
    return UNIQD_OK;
}

/* Choosing the daemon */

uniqd_status set_text(char **field, const char *text, uniqd_error *err) {
    free(*field);
    *field = strdup(text);
    return *field ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for a client");
}

static uniqd_status use_daemon(struct channel *channel, const char *address,
                               const uniqd_options *options, uniqd_error *err) {
    channel->transport = transport_of(address);
    const bool is_tcp = channel->transport == TRANSPORT_TCP;
    /* Not quoted, for what comes before the @ would be a secret. */
    if ((is_tcp || !channel->transport) && strchr(address, '@'))
        return error_set(err, UNIQD_E_INVALID, "an address takes no @; set UNIQD_TOKEN instead");
    if (!channel->transport)
        return error_set(err, UNIQD_E_INVALID,
                         "the address '%.120s' is none of unix://PATH, ipc://PATH, "
                         "[tls+]tcp://HOST:PORT and " EMBEDDED_ADDRESS,
                         address);
    TRY(set_text(&channel->given_address, address, err));
    channel->address = channel->given_address;
    if (is_tcp) TRY(credentials_load(channel, options, err));
    const struct patience patience = {.deadline = deadline_after(options->timeout_us)};
    return channel_connect(channel, patience, err);
}

/* It dials now, so that systemd starts the daemon. Only a call that needs one hears of a failure.
 */
static void use_search(struct channel *channel) {
    channel->transport = TRANSPORT_LOCAL;
    channel_dial(channel, NO_DEADLINE);
}

static uniqd_status configure(uniqd_client *client, const uniqd_options *options,
                              uniqd_error *err) {
    client->timeout_us = options->timeout_us;
    client->on = options->on;
    if (!place_name(client->on))
        return error_set(err, UNIQD_E_INVALID, "the options have the unknown place %d", client->on);
    const char *on = client->on ? NULL : given_or_environment(NULL, "UNIQD_ON");
    if (on && !place_from_name(on, &client->on))
        return error_set(err, UNIQD_E_INVALID,
                         "UNIQD_ON is '%.40s', not one of auto, gpu, cpu and caller", on);

    TRY(embedded_threads_setting(&(unsigned){0}, err)); /* so that a mistake shows at once */

    const char *address = given_or_environment(options->address, "UNIQD_ADDRESS");
    if (!address) use_search(&client->channel);
    else if (strcmp(address, EMBEDDED_ADDRESS) != 0)
        return use_daemon(&client->channel, address, options, err);
    return UNIQD_OK;
}

uniqd_status uniqd_connect(const uniqd_options *options, uniqd_client **out, uniqd_error *err) {
    REQUIRE(out);
    uniqd_options known = {0};
    if (options) TRY(read_sized(&known, sizeof known, options, "uniqd_options", err));
    uniqd_client *client = client_new();
    if (!client) return error_set(err, UNIQD_E_NOMEM, "no memory for a client");
    channel_lock(&client->channel);
    const uniqd_status status = configure(client, &known, err);
    channel_unlock(&client->channel);
    if (status == UNIQD_OK) *out = client;
    else uniqd_close(client);
    return status;
}

void uniqd_close(uniqd_client *client) {
    if (!client) return;
    channel_lock(&client->channel);
    submissions_cancel_all(client);
    regions_destroy(&client->regions);
    channel_forget_link(&client->channel); /* while listed, or a fork could keep the socket open */
    channel_unlock(&client->channel);

    pthread_mutex_lock(&clients_lock);
    LIST_REMOVE(client, entry);
    pthread_mutex_unlock(&clients_lock);
    channel_destroy(&client->channel);
    free(client);
}

const char *uniqd_address(const uniqd_client *client) {
    return client ? channel_address(&client->channel) : NULL;
}

const char *uniqd_hidden_address(const uniqd_client *client) {
    return client ? search_passed_over(&client->channel.search, client->channel.address) : NULL;
}
