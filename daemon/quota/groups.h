/* Looks up a user's groups, for allow_groups.
 *
 * A directory server may be slow, and may list neither its users nor a group's members. So each
 * caller is looked up on a worker, and is undecided until users->on_decided() is called.
 */
#pragma once

#include "daemon/quota/user.h"

/* For a new connection: looks the user up, if only its groups could let it in. */
void groups_look_up(struct user *user);
/* After a reload: looks every user up again. */
void groups_refresh_all(struct users *users);
