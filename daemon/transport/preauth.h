/* Pre-auth connections, which have shown no good token yet: limited in number and in time. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "proto/net/hosts.h"

enum { MAX_PREAUTH = 1024 };

/* Zeroed, it is on no list. */
struct preauth_entry {
    TAILQ_ENTRY(preauth_entry) link;
    struct preauth_list *list;
    struct host host;
    uint64_t due_ms;
};

struct preauth_list {
    TAILQ_HEAD(, preauth_entry) by_age;
    unsigned count, capacity;
    uint64_t timeout_ms;
    uv_timer_t timer;
    void (*reject)(struct preauth_entry *entry); /* which has already left the list */
};

/* The owner closes the timer. */
void preauth_init(struct preauth_list *preauth, uv_loop_t *loop, unsigned timeout_seconds,
                  void (*reject)(struct preauth_entry *entry));

/* Evicts another if the list is full, so that idle peers cannot lock a new one out. */
void preauth_add(struct preauth_list *preauth, struct preauth_entry *entry, struct host host);
/* Does nothing the second time. */
void preauth_remove(struct preauth_entry *entry);
