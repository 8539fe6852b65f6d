/* A row's job: where its arrays lie, what is in them, and how much of them it must touch. */
#pragma once

#include "proto/model/job.h"
#include "tests/bench/peer.h"
#include "tests/bench/rows.h"

/* The row's job, with its arrays laid out in one arena: each has an offset, but no memory. An
 * expression for multiples is left to expression_write(). */
struct peer_query row_query(const struct bench_row *row);

/* The size of an arena that holds those arrays. */
uint64_t row_footprint(const struct bench_row *row);

/* The same row with one copy of its data, which is all that host memory holds of it. */
struct bench_row row_tile(const struct bench_row *row);

/* Each row has data of its own, so that what an earlier one left behind is never right. */
uint64_t row_seed(const struct bench_row *row, uint64_t seed);

/* Writes the inputs of job, which is the row's in host memory. */
void row_make_data(const struct bench_row *row, const uniqd_job *job, uint64_t seed);

struct traffic {
    uint64_t read, written;
};

/* The bytes that no implementation can avoid reading and writing, given the answer. */
struct traffic row_traffic(const struct bench_row *row, uint64_t answer);

/* As an array of u8: all that an input spans, or what the job wrote to an output. */
uniqd_array bytes_in_use(const uniqd_job *job, enum role role, uint64_t answer);

static inline char *address_of(uniqd_array array) { return (char *)array.data + array.offset; }
