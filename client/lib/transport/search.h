/* The search: where a client that was given no address looks for a daemon. It needs no lock. */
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

/* The system's address, if a search that ended at this one passed over a socket there; or NULL. */
const char *search_passed_over(const struct search *search, const char *address);

/* Says where no socket was found. */
void search_explain(const struct search *search, uniqd_error *err);

/* What to do about a daemon at any address that does not serve. */
const char *search_remedy(const struct search *search, const char *address);
