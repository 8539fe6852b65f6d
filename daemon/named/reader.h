/* Reads a named array's file on a worker: to open it, verify it, or load a copy onto a GPU. */
#pragma once

#include "daemon/named/version.h"

/* Disk work towards reading it, which its caller keeps alive until done is called. */
struct disk_read {
    void (*done)(struct disk_read *reading, uniqd_status status, const uniqd_error *error);
    struct work_item item;
    struct version *version;
    const char *data;
    uint64_t bytes;
    struct store_file *opened;
    struct charge descriptor, memory;
    uint64_t open_bytes;
    uniqd_status status;
    uniqd_error error;
};

/* Each gives UNIQD_OK if there is nothing to do, or UNIQD_E_AGAIN when it has started a work item
 * for some of the work; call it again when that is done. The caller holds a reference. */
uniqd_status disk_read_open(struct disk_read *reading, struct version *version,
                            struct viewer viewer, const char *name, uniqd_error *err);
uniqd_status disk_read_verify(struct disk_read *reading, struct version *version, struct user *user,
                              const char *data, uint64_t bytes);
/* As work_withdraw(). */
bool disk_read_withdraw(struct disk_read *reading);

/* How much one work item reads, so that a user's others, and cancels, wait no longer than that. */
#define DISK_CHUNK_BYTES (64 * MIB)

/* Starts to load a member that has no copy, if that fits in the GPU's memory. */
void copy_load(struct device *gpu, struct user *user, struct version *version,
               const struct store_member *member);
/* The same for a hash table of it, as the buffer's set. That is empty until a job fills it. */
void table_load(struct device *device, struct user *user, struct version *version,
                const struct store_member *member);
