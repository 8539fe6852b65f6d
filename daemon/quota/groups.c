#include "daemon/quota/groups.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

#include "daemon/quota/work.h"

struct group_lookup {
    struct work_item item;
    struct user *user;
    struct ids found;
    bool is_outdated; /* by a reload since it began */
};

/* On a worker. A user who cannot be looked up is in no group. */
static void find_groups(struct work_item *item) {
    struct ids *found = &CONTAINER_OF(item, struct group_lookup, item)->found;
    char text[16 * KIB];
    struct passwd entry, *user = NULL;
    found->count = 0;
    getpwuid_r(item->user->uid, &entry, text, sizeof text, &user);
    for (int capacity = 0, count = 64; user && count > capacity;) {
        capacity = count;
        gid_t *grown = reallocarray(found->all, (size_t)capacity, sizeof *grown);
        if (!grown) return;
        found->all = grown;
        if (getgrouplist(user->pw_name, user->pw_gid, grown, &count) >= 0)
            found->count = (size_t)count;
    }
}

static void on_found(struct work_item *item) {
    struct group_lookup *lookup = CONTAINER_OF(item, struct group_lookup, item);
    struct user *user = lookup->user;
    if (lookup->is_outdated) {
        lookup->is_outdated = false;
        work_start(item, user, WORK_GROUPS);
        return;
    }
    free(user->groups.all);
    user->groups = lookup->found;
    user->lookup = NULL;
    free(lookup);
    user_decide_access(user);
    user->users->on_decided(user);
    user->is_rechecked = false;
}

static void start_lookup(struct user *user) {
    if (user->lookup) {
        user->lookup->is_outdated = true;
    } else if ((user->lookup = malloc(sizeof *user->lookup))) {
        *user->lookup = (struct group_lookup){{.run = find_groups, .done = on_found}, .user = user};
        work_start(&user->lookup->item, user, WORK_GROUPS);
    } else {
        user->groups.count = 0;
    }
    user_decide_access(user);
}

static bool depends_on_groups(const struct user *user) {
    return policy_access(user->users->policy, user->uid) == ACCESS_BY_GROUP;
}

void groups_look_up(struct user *user) {
    if (user->is_barred && depends_on_groups(user)) start_lookup(user);
}

void groups_refresh_all(struct users *users) {
    struct user *user;
    LIST_FOREACH (user, &users->all, link) {
        if (depends_on_groups(user)) {
            user->is_rechecked = true;
            start_lookup(user);
        }
        /* At once, or its later requests would overtake those that are held. */
        if (!user->is_undecided && !STAILQ_EMPTY(&user->held)) users->on_decided(user);
    }
}
