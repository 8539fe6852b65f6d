/* A user's groups, for allow_groups.
 *
 * A directory server may list neither its users nor a group's members, and may be slow. So each
 * caller is looked up by itself on a worker, and its requests wait for the answer.
 */
#pragma once

#include <sys/types.h>
#include <uniqd/types.h>

#include "daemon/quota/work.h"

struct request;
struct users;

struct membership {
    struct groups {
        gid_t *all;
        size_t count;
    } known, found; /* the worker's is the second */
    struct work_item lookup;
    bool follows_reload;
    bool is_outdated; /* the look-up under way, by a reload since it began */
    STAILQ_HEAD(, held_request) held;
};

/* Sets the user's is_barred and is_undecided. */
void membership_decide(struct user *user);

/* For a new connection: looks the user up, if only that could let it in. */
void membership_look_up(struct user *user);
/* After a reload: looks every user up again, and handles the requests of those that it decided. */
void membership_refresh_all(struct users *users);

/* Keeps a request of an undecided user, and handles it once the user is decided. */
uniqd_status membership_hold(struct request *request, uniqd_error *err);
