/* Requests about named arrays of bytes, and about other jobs. */
#pragma once

#include "tests/daemon/rpc.h"

struct reply rpc_put(struct wire *wire, const char *name, bool is_public, uint64_t bytes);
/* Begins the only member, of that many bytes, and adds the payload to it. */
struct reply rpc_first_append(struct wire *wire, uint64_t put, uint64_t bytes,
                              struct iovec payload);
/* Begins one more member, which is empty. */
struct reply rpc_empty_member(struct wire *wire, uint64_t put, const char *name, const char *note);
struct reply rpc_append_handle(struct wire *wire, uint64_t put, uniqd_array from);
struct reply rpc_commit(struct wire *wire, uint64_t put);
struct reply rpc_abandon(struct wire *wire, uint64_t put);

/* Stores an array whose last `ones` bytes are 1, and the rest 0. */
void store_ones(struct wire *wire, const char *name, bool is_public, uint64_t bytes, uint64_t ones);

struct reply rpc_lookup(struct wire *wire, const char *name);
/* The whole of its only member. The reference lasts until the test ends. */
uniqd_array named_array(struct wire *wire, const char *name);
struct reply rpc_open(struct wire *wire, uniqd_array named);
struct reply rpc_list(struct wire *wire, uid_t after_uid, const char *after_name);
struct reply rpc_remove(struct wire *wire, const char *name);

struct reply rpc_list_jobs(struct wire *wire);
struct reply rpc_cancel_job(struct wire *wire, uint64_t id);
