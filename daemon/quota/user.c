#include "daemon/quota/user.h"

#include <pwd.h>
#include <stdlib.h>

#include "proto/util/error.h"

void users_init(struct users *users, uv_loop_t *loop) {
    *users = (struct users){.loop = loop,
                            .workers.max_running = MAX_RUNNING_WORK,
                            .lookups.max_running = MAX_RUNNING_LOOKUPS};
    TAILQ_INIT(&users->workers.ready);
    TAILQ_INIT(&users->lookups.ready);
}

void user_decide_access(struct user *user) {
    const struct policy *policy = user->users->policy;
    const enum access access = policy_access(policy, user->uid);
    const bool by_group = access == ACCESS_BY_GROUP;
    const bool is_allowed =
        access == ACCESS_ALLOWED || (by_group && policy_allows_any(policy, &user->groups));
    user->is_undecided = !is_allowed && by_group && user->lookup;
    user->is_barred = !is_allowed && !user->is_undecided;
}

static void apply_policy(struct user *user) {
    user_decide_access(user);
    user->quotas = policy_quotas_of(user->users->policy, user->uid);
}

void users_apply(struct users *users, const struct limits *limits, const struct policy *policy) {
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        users->accounting.limits.settings[limit] = limits->settings[limit];
    users->policy = policy;
    struct user *user;
    LIST_FOREACH (user, &users->all, link) apply_policy(user);
}

static struct user *user_new(struct users *users, uid_t uid) {
    struct user *user = calloc(1, sizeof *user);
    if (!user) return NULL;
    user->users = users;
    user->uid = uid;
    apply_policy(user);
    for (unsigned device = 0; device < MAX_DEVICES; device++) {
        for (unsigned class = 0; class < STEP_CLASSES; class ++)
            TAILQ_INIT(&user->shares[device].queues[class]);
        TAILQ_INIT(&user->shares[device].memory_waiters);
    }
    for (unsigned kind = 0; kind < WORK_KINDS; kind++) TAILQ_INIT(&user->work[kind]);
    for (size_t i = 0; i < COUNT_OF(user->idle_files); i++) TAILQ_INIT(&user->idle_files[i]);
    STAILQ_INIT(&user->held);
    LIST_INSERT_HEAD(&users->all, user, link);
    return user;
}

uniqd_status user_join(struct users *users, uid_t uid, struct user **out, uniqd_error *err) {
    struct user *user;
    LIST_FOREACH (user, &users->all, link)
        if (user->uid == uid) break;
    if (!user) user = user_new(users, uid);
    if (!user) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another user");
    *out = user_ref(user);
    return UNIQD_OK;
}

struct user *user_ref(struct user *user) {
    user->references++;
    return user;
}

void user_unref(struct user *user) {
    if (--user->references) return;
    LIST_REMOVE(user, link);
    free(user->groups.all);
    free(user);
}

void look_up_login(uid_t uid, char out[UNIQD_MAX_USER_NAME + 1]) {
    char text[16 * KIB];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, text, sizeof text, &found);
    const char *login =
        found && strlen(found->pw_name) <= UNIQD_MAX_USER_NAME ? found->pw_name : "";
    memcpy(out, login, strlen(login) + 1);
}
