#include "daemon/errand.h"

#include "daemon/user.h"

void errands_init(struct errands *errands, uv_loop_t *loop, unsigned max_running) {
    *errands = (struct errands){.loop = loop, .max_running = max_running};
    TAILQ_INIT(&errands->line);
}

static struct errands *errands_for(struct user *user, enum errand_kind kind) {
    return kind == ERRAND_GROUPS ? &user->users->lookups : &user->users->errands;
}

static void run(uv_work_t *work) {
    struct errand *errand = CONTAINER_OF(work, struct errand, work);
    errand->run(errand);
}

static void after_run(uv_work_t *work, int status);

static void fill_workers(struct errands *errands) {
    struct errand *errand;
    while (errands->running < errands->max_running && (errand = TAILQ_FIRST(&errands->line))) {
        TAILQ_REMOVE(&errands->line, errand, in_line);
        errands->running++;
        uv_queue_work(errands->loop, &errand->work, run, after_run);
    }
}

static void after_run(uv_work_t *work, int status) {
    struct errand *errand = CONTAINER_OF(work, struct errand, work);
    struct user *user = errand->user;
    struct errands *errands = errands_for(user, errand->kind);
    struct errand *next = TAILQ_NEXT(errand, of_user);
    TAILQ_REMOVE(&user->errands[errand->kind], errand, of_user);
    if (next) TAILQ_INSERT_TAIL(&errands->line, next, in_line);
    errands->running--;
    errand->user = NULL;
    errand->done(errand);
    user_unref(user);
    fill_workers(errands);
}

void errand_start(struct errand *errand, struct user *user, enum errand_kind kind) {
    struct errands *errands = errands_for(user, kind);
    errand->user = user_ref(user);
    errand->kind = kind;
    if (TAILQ_EMPTY(&user->errands[kind])) TAILQ_INSERT_TAIL(&errands->line, errand, in_line);
    TAILQ_INSERT_TAIL(&user->errands[kind], errand, of_user);
    fill_workers(errands);
}

bool errand_withdraw(struct errand *errand) {
    struct errand_queue *queue = &errand->user->errands[errand->kind];
    if (errand == TAILQ_FIRST(queue)) return false;
    TAILQ_REMOVE(queue, errand, of_user);
    user_unref(errand->user);
    errand->user = NULL;
    return true;
}
