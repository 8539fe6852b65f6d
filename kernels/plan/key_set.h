/* A set that outlasts jobs: its keys in order of arrival, and a hash table of their indices.
 *
 * The table may lag behind the keys, and each job that probes it first catches it up. So an add
 * takes effect by a change of length, and one that stops leaves nothing to undo. A job in which it
 * has the role of set must have it alone, unless the table has caught up and nothing is added. */
#pragma once

#include "kernels/backend/backend.h"
#include "proto/model/job.h"

struct key_set {
    uint32_t key_size; /* 0 for a table alone, of keys that its jobs find elsewhere */
    uint64_t digest;   /* of the types and offsets of a key's numbers */

    /* One block, with the table after the keys. There is none until the first key. */
    struct backend *backend;
    char *keys;
    uint64_t capacity;

    uint64_t length;
    uint64_t indexed; /* how many of the keys the table has */
};

/* An empty one, for the elements of a valid array. */
struct key_set key_set_for(const uniqd_array *like);
/* Can block. Accepts one that is all zero. */
void key_set_release(struct key_set *set);

/* Both go by its capacity. */
uint64_t key_set_bytes(const struct key_set *set);
void *key_set_table(const struct key_set *set);

/* Refuses a job that cannot have the set in that role, or that describes it wrongly. */
uniqd_status key_set_check_use(const struct key_set *set, const uniqd_job *job, enum role role,
                               uniqd_error *err);
