/* What the simulated GPU and the simulated plug-in share: they give a GPU's work to the CPU back
 * end, with its device addresses turned into the host's. */
#pragma once

#include "kernels/backend/backend.h"
#include "kernels/backend/epilogue.h"
#include "kernels/backend/hash_pass.h"
#include "kernels/backend/key_pass.h"
#include "kernels/backend/segments.h"
#include "proto/util/base.h"

struct address_space {
    /* Gives NULL for NULL, and never a way to memory that is not this device's. */
    void *(*to_host)(const struct address_space *space, const void *address);
};

/* The number in an environment variable, or 0. */
unsigned long simulated_setting(const char *name);

/* Aborts if the slice is not aligned as its kernel needs. */
struct slice slice_on_host(const struct address_space *space, struct slice slice);
struct pass pass_on_host(const struct address_space *space, struct pass pass);
struct key_pass key_pass_on_host(const struct address_space *space, struct key_pass pass);
struct result_writer result_on_host(const struct address_space *space, struct result_writer to);
struct epilogue epilogue_on_host(const struct address_space *space, struct epilogue epilogue);

/* Aborts if the columns, which are the slice's own part, are not as its kernel needs. */
void columns_on_host(const struct address_space *space, struct backend *cpu, struct slice slice,
                     struct slice_columns columns, struct summary *out);

/* Aborts if a segment is not aligned as its kernel needs, or does not have its share of units. */
void segments_on_host(const struct address_space *space, struct backend *cpu, struct slice slice,
                      struct segment_table table);

/* HASH_DISTINCT too, which the CPU back end lacks. */
void hash_on_host(const struct address_space *space, struct backend *cpu, struct hash_pass pass);

/* Sorts into the alternate buffers, as CUB may, and gives their index. */
unsigned sort_on_host(const struct address_space *space, struct backend *cpu, struct sort sort);

/* Nothing is cached, so every program must be compiled. Its kernel is its struct program_use.
 * No compile ends while the file UNIQD_SIMULATED_COMPILE_PAUSED holds a number other than 0. */
uniqd_status simulated_prepare(struct backend *backend, const struct program_use *use,
                               bool may_compile, const void **kernel, uniqd_error *err);
void simulated_forget(struct backend *backend, const void *kernel);
