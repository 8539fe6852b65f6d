/* Handles: the numbers by which a user names buffers, each tied to the connection that made it. */
#pragma once

#include "daemon/named/version.h"

struct handles {
    void *by_number; /* a tsearch() tree */
    uint32_t epoch;  /* the top half of every number, drawn afresh at each start */
    uint32_t last_serial;
};

/* A connection's part. Its user may name the handles of its other connections too. */
struct handle_owner {
    struct handles *table;
    struct user *user;
    bool is_remote; /* so it cannot use a client's memory */
    LIST_HEAD(, handle) issued;
};

uniqd_status handles_init(struct handles *handles, uniqd_error *err);

/* Takes a reference to the buffer. */
uniqd_status handle_issue(struct handle_owner *owner, struct buffer *buffer, uint64_t *number,
                          uniqd_error *err);

/* Another user's handle gets the same answer as one that was never issued. */
uniqd_status handle_find(struct handle_owner *owner, uint64_t number, struct buffer **out,
                         uniqd_error *err);
uniqd_status handle_release(struct handle_owner *owner, uint64_t number, uniqd_error *err);

/* Frees the arrays that are resident on the GPU. Their handles stay, to say what happened. */
void handles_revoke(struct handles *handles, struct device *gpu);

void handles_release_all(struct handle_owner *owner);
