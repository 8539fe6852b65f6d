/* The benchmark's rows: which job, on what data, taking which route to where it runs. */
#pragma once

#include <uniqd/types.h>

/* tag, name */
#define TRANSPORTS(X) X(UNIX, "unix") X(IPC, "ipc") X(TCP, "tcp")
#define AS_TRANSPORT(tag, name) OVER_##tag,
enum transport { TRANSPORTS(AS_TRANSPORT) TRANSPORT_COUNT };

enum memory { IN_HOST, IN_SHARED, IN_RESIDENT };

struct route {
    const char *name;
    enum transport transport;
    enum memory memory;
    uniqd_place on; /* UNIQD_ON_AUTO: the GPU if there is one */
};

/* What is planted early in the data for a search to find. */
enum hit { NO_HIT, HIT_VALUE, HIT_DIFFERENCE, HIT_PAIR };

struct workload {
    const char *name, *variant; /* the variant may be NULL */
    uniqd_operation operation;  /* UNIQD_NO_OPERATION: a ping */
    uniqd_comparison comparison;
    int value;
    unsigned run_length;
    enum hit hit;
    bool in_place;
};

struct row {
    char name[96];
    const struct route *route;
    const struct workload *workload;
    uint64_t bytes; /* of one array */
    uniqd_type type;
    bool misaligned;
};

enum { MAX_ROWS = 2048 };

/* Fills rows, which has room for MAX_ROWS, and returns how many there are. */
size_t rows_list(uint64_t large_bytes, struct row *rows);

/* The row's job, with its arrays laid out in one arena: each has an offset, but no memory. */
uniqd_job row_job(const struct row *row);

/* The size of an arena that holds those arrays. */
uint64_t row_footprint(const struct row *row);

/* Writes the inputs of job, which is the row's in host memory. */
void row_make_data(const struct row *row, const uniqd_job *job, uint64_t seed);

/* The bytes that no implementation can avoid reading and writing, given the answer. */
uint64_t row_traffic(const struct row *row, uint64_t answer);
