/* A user: who owns arrays, and whose turn it is on each device. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "daemon/device.h"

struct user {
    LIST_ENTRY(user) link;
    uid_t uid;
    unsigned connections; /* each outlives its own jobs and handles */
    unsigned handle_count;
    struct share shares[MAX_DEVICES];
};

LIST_HEAD(user_list, user);

/* Finds or makes the user, for one more connection. NULL when memory is out. */
struct user *user_join(struct user_list *users, uid_t uid);
void user_leave(struct user *user);
