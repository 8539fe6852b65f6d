/* An allocator for the stream place whose memory starts dirty, and which notes any misuse. */
#pragma once

#include "tests/support/cuda_program.h"

struct checked_allocator {
    uniqd_allocator allocator;
    void *stream;     /* the job's; NULL if that is private */
    unsigned granted; /* it has no memory for more requests than this */
    unsigned refused; /* nor for this one, counted from 1 */
    unsigned requests, held;
    struct allocated_block {
        void *memory, *stream;
        size_t bytes;
    } blocks[64];
    const char *misuse;
};

/* Gives what a job takes. */
const uniqd_allocator *checked_allocator_init(struct checked_allocator *checked, void *stream);

/* After the call: what was wrong, or NULL. */
const char *checked_allocator_misuse(const struct checked_allocator *checked);
