#include "daemon/user.h"

#include <stdlib.h>

static struct user *user_new(struct user_list *users, uid_t uid) {
    struct user *user = calloc(1, sizeof *user);
    if (!user) return NULL;
    user->uid = uid;
    for (unsigned device = 0; device < MAX_DEVICES; device++)
        for (unsigned class = 0; class < STEP_CLASSES; class ++)
            TAILQ_INIT(&user->shares[device].queues[class]);
    LIST_INSERT_HEAD(users, user, link);
    return user;
}

struct user *user_join(struct user_list *users, uid_t uid) {
    struct user *user;
    LIST_FOREACH (user, users, link)
        if (user->uid == uid) break;
    if (!user) user = user_new(users, uid);
    if (user) user->connections++;
    return user;
}

void user_leave(struct user *user) {
    if (--user->connections) return;
    LIST_REMOVE(user, link);
    free(user);
}
