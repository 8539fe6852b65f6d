/* Handles: the numbers by which a user names buffers, each tied to the connection that made it. */
#pragma once

#include "daemon/memory/buffer.h"

struct connection;

struct handles {
    void *by_number; /* a tsearch() tree */
    uint32_t epoch;  /* the top half of every number, drawn afresh at each start */
    uint32_t last_serial;
};

LIST_HEAD(handle_list, handle);

uniqd_status handles_init(struct handles *handles, uniqd_error *err);

/* Takes a reference to the buffer. */
uniqd_status handle_issue(struct connection *connection, struct buffer *buffer, uint64_t *number,
                          uniqd_error *err);

/* Another user's handle gets the same answer as one that was never issued. */
uniqd_status handle_find(struct connection *connection, uint64_t number, struct buffer **out,
                         uniqd_error *err);
uniqd_status handle_release(struct connection *connection, uint64_t number, uniqd_error *err);

/* Frees the arrays that are resident on the GPU. Their handles stay, to say what happened. */
void handles_revoke(struct handles *handles, struct device *gpu);

void handles_release_all(struct connection *connection);
