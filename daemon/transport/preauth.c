#include "daemon/transport/preauth.h"

#include <unistd.h>

#include "proto/util/base.h"

enum {
    DESCRIPTORS_PER_ENTRY = 32, /* so that those of eight listeners take a quarter at most */
    LEAST_CAPACITY = 16,
    HOST_SHARE = 8, /* a host with this fraction of the slots evicts its own first */
};

void preauth_init(struct preauth_list *preauth, uv_loop_t *loop, unsigned timeout_seconds,
                  void (*reject)(struct preauth_entry *entry)) {
    const unsigned affordable = (unsigned)getdtablesize() / DESCRIPTORS_PER_ENTRY;
    *preauth = (struct preauth_list){.capacity = MIN(MAX(affordable, LEAST_CAPACITY), MAX_PREAUTH),
                                     .timeout_ms = timeout_seconds * UINT64_C(1000),
                                     .reject = reject};
    TAILQ_INIT(&preauth->by_age);
    uv_timer_init(loop, &preauth->timer);
}

void preauth_remove(struct preauth_entry *entry) {
    struct preauth_list *preauth = entry->list;
    if (!preauth) return;
    TAILQ_REMOVE(&preauth->by_age, entry, link);
    preauth->count--;
    entry->list = NULL;
}

static void evict(struct preauth_list *preauth, struct preauth_entry *entry) {
    preauth_remove(entry);
    preauth->reject(entry);
}

static void evict_overdue(uv_timer_t *timer) {
    struct preauth_list *preauth = CONTAINER_OF(timer, struct preauth_list, timer);
    const uint64_t now = uv_now(timer->loop);
    struct preauth_entry *oldest;
    while ((oldest = TAILQ_FIRST(&preauth->by_age)) && oldest->due_ms <= now)
        evict(preauth, oldest);
    if (oldest) uv_timer_start(timer, evict_overdue, oldest->due_ms - now, 0);
}

static struct preauth_entry *choose_victim(const struct preauth_list *preauth,
                                           struct host newcomer) {
    struct preauth_entry *entry, *oldest_of_host = NULL;
    unsigned of_host = 0;
    TAILQ_FOREACH (entry, &preauth->by_age, link)
        if (memcmp(&entry->host, &newcomer, sizeof newcomer) == 0 && of_host++ == 0)
            oldest_of_host = entry;
    return of_host >= preauth->capacity / HOST_SHARE ? oldest_of_host
                                                     : TAILQ_FIRST(&preauth->by_age);
}

void preauth_add(struct preauth_list *preauth, struct preauth_entry *entry, struct host host) {
    if (preauth->count == preauth->capacity) evict(preauth, choose_victim(preauth, host));
    uv_timer_t *timer = &preauth->timer;
    *entry = (struct preauth_entry){
        .list = preauth, .host = host, .due_ms = uv_now(timer->loop) + preauth->timeout_ms};
    TAILQ_INSERT_TAIL(&preauth->by_age, entry, link);
    if (preauth->count++ == 0) uv_timer_start(timer, evict_overdue, preauth->timeout_ms, 0);
}
