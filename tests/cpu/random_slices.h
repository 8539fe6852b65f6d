/* Random slices, placed next to guard pages and checked against the contract in
 * kernels/backend/slice.h. */
#pragma once

#include "kernels/cpu/cpu.h"
#include "tests/support/harness.h"
#include "tests/support/random.h"

/* NULL, after a visible skip, if the machine lacks the instruction set. */
struct backend *open_cpu(enum cpu_isa isa, unsigned threads);

struct summary run_slice(struct backend *cpu, const struct slice *slice);

/* Bytes that begin or end at a page which faults. */
struct guarded_buffer {
    char *data, *mapping;
    size_t mapped_bytes;
};

struct guarded_buffer guarded_new(size_t bytes, bool guard_at_end);
void guarded_free(struct guarded_buffer guarded);

/* Draws the rest of the predicate, the data, the layout and the capacity, then runs and checks. */
void try_slice(struct backend *cpu, struct rng *rng, enum source source, enum sink sink,
               unsigned width, uint64_t length);
