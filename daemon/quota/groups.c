#include "daemon/quota/groups.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/rpc/dispatch.h"
#include "daemon/server.h"
#include "proto/util/error.h"

struct held_request {
    STAILQ_ENTRY(held_request) link;
    struct request *request;
    int descriptor;
    struct charge count, memory, file;
};

static bool is_looking_up(const struct user *user) { return user->membership.lookup.user; }

void membership_decide(struct user *user) {
    const struct policy *policy = user->users->policy;
    const struct groups *groups = &user->membership.known;
    const enum access access = policy_access(policy, user->uid);
    const bool is_allowed =
        access == ACCESS_ALLOWED ||
        (access == ACCESS_BY_GROUP && policy_allows_any(policy, groups->all, groups->count));
    user->is_undecided = !is_allowed && access == ACCESS_BY_GROUP && is_looking_up(user);
    user->is_barred = !is_allowed && !user->is_undecided;
}

/* On a worker. A user who cannot be looked up is in no group. */
static void find_groups(struct work_item *lookup) {
    struct groups *found = &CONTAINER_OF(lookup, struct membership, lookup)->found;
    *found = (struct groups){0};
    char text[16 * KIB];
    struct passwd entry, *user = NULL;
    getpwuid_r(lookup->user->uid, &entry, text, sizeof text, &user);
    for (int capacity = 0, count = 64; user && count > capacity;) {
        capacity = count;
        gid_t *grown = reallocarray(found->all, (size_t)capacity, sizeof *grown);
        if (!grown) return;
        found->all = grown;
        if (getgrouplist(user->pw_name, user->pw_gid, grown, &count) >= 0)
            found->count = (size_t)count;
    }
}

static void refund(struct held_request *held) {
    charge_release(&held->count);
    charge_release(&held->memory);
    charge_release(&held->file);
}

static void handle_held(struct held_request *held) {
    struct request *request = held->request;
    refund(held);
    request->descriptor = held->descriptor;
    if (request->connection->ended) request_answer(request, UNIQD_OK, NULL); /* to nobody */
    else request_dispatch(request, request->frame_size);
    if (held->descriptor >= 0) close(held->descriptor);
    free(held);
}

/* A newcomer's connections stay to be told why. After a reload they may hold arrays, and close. */
static void reject(struct user *user) {
    struct server *server = CONTAINER_OF(user->users, struct server, users);
    for (struct connection *connection = LIST_FIRST(&server->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, of_server);
        if (connection->user == user &&
            (!connection_withdraw_admission(connection) || user->membership.follows_reload))
            connection->transport->hang_up(connection);
    }
}

static void apply_decision(struct user *user) {
    if (user->is_barred) reject(user);
    for (struct held_request *held; (held = STAILQ_FIRST(&user->membership.held));) {
        STAILQ_REMOVE_HEAD(&user->membership.held, link);
        handle_held(held);
    }
}

static void start_lookup(struct user *user);

static void on_found(struct work_item *lookup) {
    struct user *user = CONTAINER_OF(lookup, struct user, membership.lookup);
    struct membership *membership = &user->membership;
    if (membership->is_outdated) {
        free(membership->found.all);
        start_lookup(user);
        return;
    }
    free(membership->known.all);
    membership->known = membership->found;
    membership_decide(user);
    apply_decision(user);
    membership->follows_reload = false;
}

static void start_lookup(struct user *user) {
    struct membership *membership = &user->membership;
    membership->is_outdated = is_looking_up(user);
    if (membership->is_outdated) return;
    membership->lookup = (struct work_item){.run = find_groups, .done = on_found};
    work_start(&membership->lookup, user, WORK_GROUPS);
    membership_decide(user);
}

static bool depends_on_groups(const struct user *user) {
    return policy_access(user->users->policy, user->uid) == ACCESS_BY_GROUP;
}

void membership_look_up(struct user *user) {
    if (user->is_barred && depends_on_groups(user)) start_lookup(user);
}

void membership_refresh_all(struct users *users) {
    struct user *user;
    LIST_FOREACH (user, &users->all, link) {
        if (depends_on_groups(user)) {
            user->membership.follows_reload = true;
            start_lookup(user);
        }
        /* Now, or its later requests would overtake these. */
        if (!user->is_undecided && !STAILQ_EMPTY(&user->membership.held)) apply_decision(user);
    }
}

static uniqd_status pay_for(struct held_request *held, uniqd_error *err) {
    const struct request *request = held->request;
    struct user *user = request->connection->user;
    const char *what = "a request that waits for its user's groups";
    TRY(charge_take(&held->count, charge_for(user, ACCOUNT_JOBS, 1), what, err));
    TRY(charge_take(&held->memory, charge_for(user, ACCOUNT_HOST, request->frame_size), what, err));
    if (request->descriptor < 0) return UNIQD_OK;
    TRY(charge_take(&held->file, charge_for(user, ACCOUNT_FILES, 1), what, err));
    held->descriptor = fcntl(request->descriptor, F_DUPFD_CLOEXEC, 0);
    if (held->descriptor >= 0) return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM, "the daemon cannot keep a memfd");
}

uniqd_status membership_hold(struct request *request, uniqd_error *err) {
    struct held_request *held = malloc(sizeof *held);
    if (!held) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for the request");
    *held = (struct held_request){.request = request, .descriptor = request->descriptor};
    const uniqd_status status = pay_for(held, err);
    if (status == UNIQD_OK) {
        STAILQ_INSERT_TAIL(&request->connection->user->membership.held, held, link);
    } else {
        refund(held);
        free(held);
    }
    return status;
}
