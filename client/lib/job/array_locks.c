#include "client/lib/job/array_locks.h"

#include "client/lib/job/client.h"
#include "proto/util/error.h"

enum {
    /* Nothing wakes a process when another's record lock goes, so a waiter polls. */
    FIRST_POLL_US = 20,
    LONGEST_POLL_US = 2000,
    /* How long a newcomer gives way to waiters, whom a busy loop would otherwise starve. */
    GIVE_WAY_US = 5 * LONGEST_POLL_US,
    DAEMON_USES = USE_BIT(DAEMON_READS) | USE_BIT(DAEMON_WRITES),
    CALLER_USES = USE_BIT(CALLER_READS) | USE_BIT(CALLER_WRITES),
};

static const unsigned conflicts_of[USE_COUNT] = {
    [USE_DAEMON_READS] = USE_BIT(CALLER_WRITES),
    [USE_DAEMON_WRITES] = CALLER_USES,
    [USE_CALLER_WRITES] = CALLER_USES | DAEMON_USES,
    [USE_CALLER_READS] = USE_BIT(CALLER_WRITES) | USE_BIT(DAEMON_WRITES),
};

static struct shared_array *array_in(const struct call *call, enum role role) {
    return call->homes[role] ? call->homes[role]->shared : NULL;
}

/* Gives each array one use, under the first role that it has, and gives the set of those roles. */
static unsigned choose_uses(struct call *call, bool in_caller) {
    unsigned roles = 0;
    FOR_EACH_ROLE_IN (role, call->shared_roles) {
        bool is_first = true, is_written = false, is_here = in_caller;
        FOR_EACH_ROLE_IN (twin, call->shared_roles) {
            if (array_in(call, twin) != array_in(call, role)) continue;
            is_first &= twin >= role;
            is_written |= role_is_written(twin);
            is_here = is_here || call_has_plain_array(call, twin); /* the caller copies it */
        }
        if (is_here) call->uses[role] = is_written ? USE_CALLER_WRITES : USE_CALLER_READS;
        else call->uses[role] = is_written ? USE_DAEMON_WRITES : USE_DAEMON_READS;
        roles |= (unsigned)is_first << role;
    }
    return roles;
}

static void drop(struct call *call, unsigned uses) {
    FOR_EACH_ROLE_IN (role, call->locked_roles) {
        if (!(uses >> call->uses[role] & 1)) continue;
        shared_array_end_use(array_in(call, role), call->uses[role]);
        call->locked_roles &= ~(1U << role);
    }
}

void array_locks_drop_copied(struct call *call) { drop(call, CALLER_USES); }

void array_locks_drop(struct call *call) { drop(call, CALLER_USES | DAEMON_USES); }

/* What kept a call from its locks. */
struct obstacle {
    struct shared_array *array;
    unsigned uses;
};

/* All or none, so that two jobs never wait for each other. */
static uniqd_status try_all(struct call *call, unsigned roles, bool gives_way,
                            struct obstacle *obstacle, uniqd_error *err) {
    FOR_EACH_ROLE_IN (role, roles) {
        const enum use use = call->uses[role];
        const unsigned conflicts = conflicts_of[use] | (gives_way ? USE_BIT(WAITS) : 0);
        obstacle->array = array_in(call, role);
        const uniqd_status status =
            shared_array_begin_use(obstacle->array, use, conflicts, &obstacle->uses, err);
        if (status != UNIQD_OK) {
            array_locks_drop(call);
            return status;
        }
        call->locked_roles |= 1U << role;
    }
    return UNIQD_OK;
}

uniqd_status array_locks_take(struct call *call, bool in_caller, bool may_follow,
                              uniqd_error *err) {
    const unsigned roles = choose_uses(call, in_caller);
    struct obstacle obstacle;
    uniqd_status status = try_all(call, roles, true, &obstacle, err);
    if (status != UNIQD_E_AGAIN) return status;

    const uint64_t give_way_until = now_us() + GIVE_WAY_US;
    struct shared_array *awaited = NULL;
    for (uint64_t poll_us = FIRST_POLL_US;
         status == UNIQD_E_AGAIN && !(may_follow && obstacle.uses & DAEMON_USES);
         poll_us = MIN(2 * poll_us, LONGEST_POLL_US)) {
        if (!awaited && !(obstacle.uses & USE_BIT(WAITS)) &&
            shared_array_begin_use(obstacle.array, USE_WAITS, 0, &(unsigned){0}, NULL) == UNIQD_OK)
            awaited = obstacle.array;
        status = channel_pause(&call->client->channel, call->request.patience,
                               deadline_after(poll_us), err);
        if (status == UNIQD_OK)
            status = try_all(call, roles, !awaited && now_us() < give_way_until, &obstacle, err);
    }
    if (awaited) shared_array_end_use(awaited, USE_WAITS);
    return status;
}
