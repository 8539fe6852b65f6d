#include "daemon/strangers.h"

#include <unistd.h>

#include "proto/util/base.h"

enum {
    DESCRIPTORS_PER_STRANGER = 32, /* so that those of eight listeners take a quarter at most */
    LEAST_CAPACITY = 16,
    HOST_SHARE = 8, /* a host with this fraction of the places makes room among its own */
};

void strangers_init(struct strangers *strangers, uv_loop_t *loop, unsigned patience_seconds,
                    void (*turn_away)(struct stranger *stranger)) {
    const unsigned affordable = (unsigned)getdtablesize() / DESCRIPTORS_PER_STRANGER;
    *strangers = (struct strangers){.capacity = MIN(MAX(affordable, LEAST_CAPACITY), MAX_STRANGERS),
                                    .patience_ms = patience_seconds * UINT64_C(1000),
                                    .turn_away = turn_away};
    TAILQ_INIT(&strangers->by_age);
    uv_timer_init(loop, &strangers->timer);
}

void stranger_leave(struct stranger *stranger) {
    struct strangers *strangers = stranger->among;
    if (!strangers) return;
    TAILQ_REMOVE(&strangers->by_age, stranger, link);
    strangers->count--;
    stranger->among = NULL;
}

static void dismiss(struct strangers *strangers, struct stranger *stranger) {
    stranger_leave(stranger);
    strangers->turn_away(stranger);
}

static void dismiss_overdue(uv_timer_t *timer) {
    struct strangers *strangers = CONTAINER_OF(timer, struct strangers, timer);
    const uint64_t now = uv_now(timer->loop);
    struct stranger *oldest;
    while ((oldest = TAILQ_FIRST(&strangers->by_age)) && oldest->due_ms <= now)
        dismiss(strangers, oldest);
    if (oldest) uv_timer_start(timer, dismiss_overdue, oldest->due_ms - now, 0);
}

static struct stranger *first_to_go(const struct strangers *strangers, struct host newcomer) {
    struct stranger *stranger, *oldest_of_host = NULL;
    unsigned of_host = 0;
    TAILQ_FOREACH (stranger, &strangers->by_age, link)
        if (memcmp(&stranger->host, &newcomer, sizeof newcomer) == 0 && of_host++ == 0)
            oldest_of_host = stranger;
    return of_host >= strangers->capacity / HOST_SHARE ? oldest_of_host
                                                       : TAILQ_FIRST(&strangers->by_age);
}

void stranger_arrive(struct strangers *strangers, struct stranger *stranger, struct host host) {
    if (strangers->count == strangers->capacity) dismiss(strangers, first_to_go(strangers, host));
    uv_timer_t *timer = &strangers->timer;
    *stranger = (struct stranger){
        .among = strangers, .host = host, .due_ms = uv_now(timer->loop) + strangers->patience_ms};
    TAILQ_INSERT_TAIL(&strangers->by_age, stranger, link);
    if (strangers->count++ == 0) uv_timer_start(timer, dismiss_overdue, strangers->patience_ms, 0);
}
