#include "client/lib/transport/listen.h"

#include <sched.h>
#include <sys/eventfd.h>

#include "kernels/cpu/spin.h"
#include "proto/wire/ring.h"

enum {
    LONGEST_SPIN_US = 1200, /* a GPU's pass over a gibibyte, read and written */
    MAX_LONG_WAITS = 2,
    YIELD_AFTER_US = 50, /* in case the daemon is waiting for this core */
    PREEMPTED_US = 250,  /* far more than one look at the link takes */
    REST_US = 10000,
    LOOKS_PER_CLOCK = 8,
};

struct spin_record spin_record_new(void) {
    return (struct spin_record){.has_spare_cores = spinning_pays()};
}

static bool should_spin(const struct spin_record *record, uint64_t now) {
    return record->has_spare_cores && record->long_waits < MAX_LONG_WAITS &&
           now >= record->rest_until;
}

/* The pauses leave the core to its other thread, which may be the daemon's loop. */
static bool has_news_soon(struct link *link) {
    for (int looks = 0; looks < LOOKS_PER_CLOCK; looks++) {
        if (link_has_news(link)) return true;
        spin_pause();
    }
    return false;
}

static uniqd_status spin(struct link *link, struct spin_record *record, uint64_t start,
                         uint64_t until, struct frame *out, uniqd_error *err) {
    for (uint64_t before = start;;) {
        const uniqd_status status =
            has_news_soon(link) ? link_receive(link, out, err) : UNIQD_E_AGAIN;
        if (status != UNIQD_E_AGAIN) return status;
        if (before > start + YIELD_AFTER_US) sched_yield();
        const uint64_t now = now_us();
        if (now - before > PREEMPTED_US) record->rest_until = now + REST_US;
        if (now >= until || now < record->rest_until) return status;
        before = now;
    }
}

static uniqd_status sleep_then_receive(struct link *link, int wake_fd, uint64_t deadline,
                                       struct frame *out, uniqd_error *err) {
    eventfd_t wakes;
    if (link_sleep(link, wake_fd, deadline)) eventfd_read(wake_fd, &wakes);
    return link_receive(link, out, err);
}

uniqd_status listen_for_reply(struct link *link, struct spin_record *record, int wake_fd,
                              uint64_t deadline, struct frame *out, uniqd_error *err) {
    const uint64_t start = now_us();
    if (start >= deadline) return link_receive(link, out, err);
    uniqd_status status = UNIQD_E_AGAIN;
    if (should_spin(record, start) &&
        (status = spin(link, record, start, MIN(start + LONGEST_SPIN_US, deadline), out, err)) ==
            UNIQD_OK) {
        record->long_waits = 0;
        return status;
    }
    if (status == UNIQD_E_AGAIN) status = sleep_then_receive(link, wake_fd, deadline, out, err);
    /* A wait spent asleep also shows whether a spin would have paid. */
    if (now_us() - start > LONGEST_SPIN_US)
        record->long_waits = MIN(record->long_waits + 1, MAX_LONG_WAITS);
    else if (status == UNIQD_OK) record->long_waits = 0;
    return status;
}
