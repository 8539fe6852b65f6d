#include "client/client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/credentials.h"
#include "client/embedded.h"
#include "proto/error.h"
#include "proto/names.h"
#include "proto/packet.h"

#define EMBEDDED_ADDRESS "embedded"

/* A larger size is a field that was never set. */
enum { MAX_STRUCT_BYTES = 4096 };

/* fork() */

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, uniqd_client) clients;

static void lock_clients(void) {
    pthread_mutex_lock(&clients_lock);
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) channel_lock(&client->channel);
}

static void unlock_clients(void) {
    uniqd_client *client;
    LIST_FOREACH (client, &clients, entry) channel_unlock(&client->channel);
    pthread_mutex_unlock(&clients_lock);
}

static void drop_inheritance(void) {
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

static void watch_for_fork(void) { pthread_atfork(lock_clients, unlock_clients, drop_inheritance); }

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

uniqd_status client_lacks_daemon(const uniqd_client *client, const char *wanted, uniqd_error *err) {
    return error_set(err, UNIQD_E_UNAVAILABLE, "%s needs a daemon, but %s", wanted,
                     client->why_embedded.message);
}

uniqd_status client_needs_daemon(const uniqd_client *client, const char *wanted, uniqd_error *err) {
    return client_is_embedded(client) ? client_lacks_daemon(client, wanted, err) : UNIQD_OK;
}

uniqd_status client_check_place(const uniqd_client *client, uniqd_place on, uniqd_error *err) {
    if (!place_name(on)) return error_set(err, UNIQD_E_INVALID, "unknown place %d", on);
    if (!client_is_embedded(client) || on == UNIQD_ON_AUTO || on == UNIQD_ON_CALLER)
        return UNIQD_OK;
    return client_lacks_daemon(client, on == UNIQD_ON_GPU ? "the place gpu" : "the place cpu", err);
}

uniqd_status client_unknown_handle(const uniqd_client *client, uint64_t handle, uniqd_error *err) {
    if (handle & DAEMON_HANDLE_BIT)
        return error_set(err, UNIQD_E_HANDLE, "the handle %#" PRIx64 " is a daemon's, but %s",
                         handle, client->why_embedded.message);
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
    TRY(set_text(&channel->address, address, err));
    if (is_tcp) TRY(credentials_load(channel, options, err));
    return channel_connect(channel, err);
}

static uniqd_status use_embedded(uniqd_client *client, uniqd_error *err) {
    return set_text(&client->channel.address, EMBEDDED_ADDRESS, err);
}

/* A socket that exists but does not answer is an error: its owner expects a daemon there. */
static uniqd_status search(uniqd_client *client, uniqd_error *err) {
    char user_dir[PATH_MAX];
    user_runtime_dir(user_dir, sizeof user_dir);
    const char *const dirs[] = {user_dir, SYSTEM_RUNTIME_DIR};
    uniqd_status first_failure = UNIQD_OK;
    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        char address[sizeof LOCAL_SCHEME + PATH_MAX + sizeof LOCAL_SOCKET_NAME];
        snprintf(address, sizeof address, LOCAL_SCHEME "%s/" LOCAL_SOCKET_NAME, dirs[i]);
        struct stat facts;
        if (lstat(address + strlen(LOCAL_SCHEME), &facts) != 0) continue;
        const uniqd_status status =
            use_daemon(&client->channel, address, NULL, first_failure ? NULL : err);
        if (status == UNIQD_OK) return status;
        if (!first_failure) first_failure = status;
    }
    if (first_failure) return first_failure;
    error_format(&client->why_embedded, "none was found in %.120s or %s", dirs[0], dirs[1]);
    return use_embedded(client, err);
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

    const char *address = given_or_environment(options->address, "UNIQD_ADDRESS");
    if (!address) return search(client, err);
    if (strcmp(address, EMBEDDED_ADDRESS) != 0)
        return use_daemon(&client->channel, address, options, err);
    error_format(&client->why_embedded, "the client's address is " EMBEDDED_ADDRESS);
    return use_embedded(client, err);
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
    return client ? client->channel.address : NULL;
}
