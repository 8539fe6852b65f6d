#include "daemon/quota/work.h"

static struct work_pool *pool_for(struct user *user, enum work_kind kind) {
    return kind == WORK_GROUPS ? &user->users->lookups : &user->users->workers;
}

static void run(uv_work_t *work) {
    struct work_item *item = CONTAINER_OF(work, struct work_item, work);
    item->run(item);
}

static void after_run(uv_work_t *work, int status);

static void fill_workers(struct work_pool *pool) {
    struct work_item *item;
    while (pool->running < pool->max_running && (item = TAILQ_FIRST(&pool->ready))) {
        TAILQ_REMOVE(&pool->ready, item, in_queue);
        pool->running++;
        uv_queue_work(item->user->users->loop, &item->work, run, after_run);
    }
}

static void after_run(uv_work_t *work, int status) {
    struct work_item *item = CONTAINER_OF(work, struct work_item, work);
    struct user *user = item->user;
    struct work_pool *pool = pool_for(user, item->kind);
    struct work_item *next = TAILQ_NEXT(item, of_user);
    TAILQ_REMOVE(&user->work[item->kind], item, of_user);
    if (next) TAILQ_INSERT_TAIL(&pool->ready, next, in_queue);
    pool->running--;
    item->user = NULL;
    item->done(item);
    user_unref(user);
    fill_workers(pool);
}

void work_start(struct work_item *item, struct user *user, enum work_kind kind) {
    struct work_pool *pool = pool_for(user, kind);
    item->user = user_ref(user);
    item->kind = kind;
    if (TAILQ_EMPTY(&user->work[kind])) TAILQ_INSERT_TAIL(&pool->ready, item, in_queue);
    TAILQ_INSERT_TAIL(&user->work[kind], item, of_user);
    fill_workers(pool);
}

bool work_withdraw(struct work_item *item) {
    struct work_queue *queue = &item->user->work[item->kind];
    if (item == TAILQ_FIRST(queue)) return false;
    TAILQ_REMOVE(queue, item, of_user);
    user_unref(item->user);
    item->user = NULL;
    return true;
}
