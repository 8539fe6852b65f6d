/* A user, which is a uid: its usage of each resource, its access, and its queues.
 *
 * A user exists while a connection, a charge or a work item refers to it. It anchors the per-user
 * lists of the layers above, which alone touch those.
 */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "daemon/config/policy.h"
#include "daemon/util/tick.h"
#include "daemon/util/tree.h"
#include "kernels/backend/gpu.h"
#include "proto/util/base.h"

enum { MAX_DEVICES = MAX_GPUS + 1 };

struct user;

enum account {
    ACCOUNT_HOST, /* a device's memory has the account of its slot */
    ACCOUNT_FIRST_GPU,
    ACCOUNT_PINNED = ACCOUNT_FIRST_GPU + MAX_GPUS,
    ACCOUNT_DISK,
    ACCOUNT_CONNECTIONS,
    ACCOUNT_JOBS,
    ACCOUNT_NAMES,
    ACCOUNT_HANDLES,
    ACCOUNT_IMPORTS,
    ACCOUNT_FILES,
    ACCOUNTS,
};

struct usage {
    uint64_t used;
    uint64_t unreclaimable; /* the part that neither waiting nor eviction brings back */
};

struct accounting {
    struct limits limits;
    uint64_t totals[ACCOUNTS]; /* what a cap's percentage is of */
    struct usage usage[ACCOUNTS];
    uint64_t refunds[ACCOUNTS]; /* a count, which tells those who wait when to look again */
    /* Frees one object of that account that is kept only for speed: the user's own or, unless
     * own_only, anyone's. Gives whether there was one. May be NULL. */
    bool (*reclaim)(struct user *user, enum account account, bool own_only);
};

/* A user's work items of one kind run one at a time; see work.h. */
enum work_kind {
    WORK_PIN_OR_DISK,
    WORK_ALLOCATION,
    WORK_IMPORT,
    WORK_PARSE,
    WORK_GROUPS,
    WORK_KINDS
};

/* Group look-ups have their own pool, since a directory server can hang. The last few threads are
 * in no pool, so that deferred frees never wait behind work items. */
enum {
    MAX_RUNNING_WORK = 12,
    MAX_RUNNING_LOOKUPS = 4,
    WORKER_THREADS = MAX_RUNNING_WORK + MAX_RUNNING_LOOKUPS + 4,
};

TAILQ_HEAD(work_queue, work_item);

struct work_pool {
    struct work_queue ready; /* each is its user's first, and waits for a worker */
    unsigned running, max_running;
};

/* Compiles and bulk steps may fill only some of the executors, so that a small job never waits. */
enum step_class { CLASS_COMPILE, CLASS_BULK, CLASS_SMALL, STEP_CLASSES };

TAILQ_HEAD(job_queue, job);
TAILQ_HEAD(memory_waiters, memory_waiter);

/* A user's share of one device: the time that it has had, and what it has waiting there. */
struct share {
    TAILQ_ENTRY(share) link;
    struct job_queue queues[STEP_CLASSES];
    unsigned running[STEP_CLASSES];
    uint64_t served_ns;
    struct memory_waiters memory_waiters;
};

struct job_counts {
    uint64_t all, running;
};

struct name_totals {
    uint64_t count, bytes;
};

struct user {
    struct users *users;
    LIST_ENTRY(user) link;
    unsigned references;
    uid_t uid;
    char login[UNIQD_MAX_USER_NAME + 1]; /* known once it has stored an array; else empty */
    const struct own_quotas *quotas;     /* or NULL */
    struct usage usage[ACCOUNTS];
    struct work_queue work[WORK_KINDS];
    struct share shares[MAX_DEVICES];
    struct throttle_user throttle;

    bool is_barred, is_undecided; /* the second while its groups are looked up */
    bool is_rechecked;            /* that look-up is because of a reload */
    struct ids groups;
    struct group_lookup *lookup; /* or NULL */
    STAILQ_HEAD(, held_request) held;
    unsigned refused_connections;

    RB_HEAD(jobs_by_id, job) jobs;
    struct job_counts job_counts;
    RB_HEAD(shared_buffers, buffer) shared_buffers;
    struct name_totals private_names;
    /* Open at its expense but unused, oldest first. Those in the second are charged memory. */
    TAILQ_HEAD(idle_files, version) idle_files[2];
};

struct users {
    uv_loop_t *loop;
    void (*on_decided)(struct user *user); /* once it is no longer undecided */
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

/* Sets is_barred and is_undecided from the policy and its groups. */
void user_decide_access(struct user *user);

static inline bool user_is_root(const struct user *user) { return user->uid == 0; }

/* Who asks. Root's powers belong to a connection, since uid 0 may be root in a container. */
struct viewer {
    struct user *user;
    bool is_root;
};

/* Whether it may see and end what that uid has. */
static inline bool viewer_oversees(struct viewer viewer, uid_t uid) {
    return viewer.user->uid == uid || viewer.is_root;
}

/* It can block. A uid with no name that fits gets an empty one. */
void look_up_login(uid_t uid, char out[UNIQD_MAX_USER_NAME + 1]);
