/* The socket search path, for a client that was given no address. It needs no lock. */
#pragma once

#include <limits.h>

#include "client/lib/transport/link.h"
#include "proto/wire/packet.h"

#define EMBEDDED_ADDRESS "embedded"

enum search_place { SEARCH_USER, SEARCH_SYSTEM, SEARCH_PLACES };

struct search {
    char addresses[SEARCH_PLACES][sizeof LOCAL_SCHEME + PATH_MAX + sizeof LOCAL_SOCKET_NAME];
};

void search_init(struct search *search);

/* The address of the first socket that exists, at that place or a later one; or NULL. */
const char *search_from(const struct search *search, enum search_place first);

/* The system's address, if this one is the user's and shadows a socket there; or NULL. */
const char *search_shadowed(const struct search *search, const char *address);

/* Says where no socket was found. */
void search_explain(const struct search *search, uniqd_error *err);

/* The hint for an error about a daemon that is down, at any address. */
const char *search_remedy(const struct search *search, const char *address);
