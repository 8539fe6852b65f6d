/* A user: who owns arrays, pays for them, and has turns on each device. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "daemon/device/device.h"
#include "daemon/quota/groups.h"
#include "daemon/quota/work.h"
#include "daemon/sched/job_table.h"
#include "daemon/util/throttle.h"

struct name_totals {
    uint64_t count, bytes;
};

struct user {
    struct users *users;
    LIST_ENTRY(user) link;
    unsigned references; /* connections, charges and work items */
    uid_t uid;
    char login[UNIQD_MAX_USER_NAME + 1]; /* known once it has stored an array; else empty */
    bool is_barred, is_undecided;        /* the second while its groups are looked up */
    struct membership membership;
    const struct own_quotas *quotas; /* or NULL */
    unsigned refused_connections;
    struct usage usage[ACCOUNTS];
    struct throttle_user throttle;
    struct user_jobs jobs;
    RB_HEAD(shared_buffers, buffer) shared_buffers;
    struct name_totals private_names;
    /* Open at its expense but unused, longest first. The second has those that are charged memory.
     */
    TAILQ_HEAD(idle_files, version) idle_files[2];
    struct share shares[MAX_DEVICES];
    struct work_queue work[WORK_KINDS];
};

struct users {
    LIST_HEAD(, user) all;
    const struct policy *policy;
    struct accounting accounting;
    struct work_pool workers, lookups;
    unsigned open_named_files;
};

void users_init(struct users *users, uv_loop_t *loop);
/* Copies the limits. Call it before anyone joins, and whenever the policy has changed. */
void users_apply(struct users *users, const struct limits *limits, const struct policy *policy);

/* Finds or makes the user, with one more reference. */
uniqd_status user_join(struct users *users, uid_t uid, struct user **out, uniqd_error *err);
struct user *user_ref(struct user *user);
void user_unref(struct user *user);

static inline bool user_is_root(const struct user *user) { return user->uid == 0; }

/* Whether the user may see and end what that uid has. */
static inline bool user_oversees(const struct user *user, uid_t uid) {
    return user->uid == uid || user_is_root(user);
}

/* It can block. A uid with no name that fits gets an empty one. */
void look_up_login(uid_t uid, char out[UNIQD_MAX_USER_NAME + 1]);
