/* Waiting for a link's next reply: spinning while that pays, since a wake-up takes tens of us. */
#pragma once

#include "client/lib/transport/link.h"

/* What recent waits have shown. One thread uses it at a time. */
struct spin_record {
    bool has_spare_cores;
    unsigned long_waits; /* in a row, each longer than a spin */
    uint64_t rest_until; /* after being preempted */
};

struct spin_record spin_record_new(void);

/* link_receive(), but it waits: for the deadline, a signal or a write to the eventfd wake_fd. */
uniqd_status listen_for_reply(struct link *link, struct spin_record *record, int wake_fd,
                              uint64_t deadline, struct frame *out, uniqd_error *err);
