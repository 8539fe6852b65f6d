/* The benchmark's rows: which job, on what data, taking which route to where it runs. */
#pragma once

#include "tests/bench/calls.h"
#include "tests/bench/data.h"
#include "tests/bench/expression.h"

/* tag, name */
#define TRANSPORTS(X) X(UNIX, "unix") X(IPC, "ipc") X(TCP, "tcp")
#define AS_TRANSPORT(tag, name) OVER_##tag,
enum bench_transport { TRANSPORTS(AS_TRANSPORT) TRANSPORT_COUNT };

enum array_memory { IN_HOST, IN_SHARED, IN_RESIDENT, IN_DEVICE };

/* Who asks uniqd. The peers are those that the same kind of program has. */
enum caller_kind { FROM_C, FROM_PYTHON, FROM_SHELL };

/* A call on the caller's device memory is timed as a step: see step.h. */
enum step_form {
    NOT_A_STEP,
    STEP_WAITING,
    STEP_NOT_WAITING,
    STEP_IN_GRAPH,
    STEP_FIRST_CALL,
    STEP_WITH_RESIDENT, /* as the second array, so that the daemon runs the job */
};

struct bench_route {
    const char *name;
    enum bench_transport transport;
    enum array_memory memory;
    uniqd_place on; /* UNIQD_ON_AUTO: the GPU if there is one. A step leaves it to uniqd. */
    enum caller_kind caller;
    enum step_form form;
    bool has_no_daemon;
    bool has_only_engine_peers; /* DuckDB, Arrow and Polars, as NumPy would take seconds */
};

/* Whether the data has to cross to the GPU within the job's time. */
static inline bool route_is_staged(const struct bench_route *route) {
    return route->on == UNIQD_ON_GPU && (route->memory == IN_HOST || route->memory == IN_SHARED);
}

/* What is planted in the data for a search to find; HIT_FEW plants more all over it. */
enum hit { NO_HIT, HIT_VALUE, HIT_DIFFERENCE, HIT_PAIR, HIT_FEW };

struct row_workload {
    enum bench_call call;
    const char *variant; /* may be NULL */
    struct pattern data;
    uniqd_comparison comparison;
    int value;
    enum values others; /* in the second array */
    enum hit hit;
    enum text_variation variation;
    unsigned step; /* elements from one to the next; 0: packed */
    bool late;     /* the hit is at 90% of the length, not at 1% */
    unsigned min_length;
    double repeats; /* in place of data.keys: elements for each key, of the set or else the input */
    uint64_t row_count, row_length; /* when large arrays have 1 GiB */
};

struct element {
    const char *name; /* NULL: the type's */
    uniqd_array array;
};

/* At most one field is set. With none, the target is the usual one. */
struct row_target {
    double speed_up; /* over PyTorch */
    double us;
    bool is_floor;
};

struct bench_row {
    char name[96];
    const struct bench_route *route;
    const struct row_workload *workload;
    const struct element *element;
    uint64_t bytes;  /* of the input, unless it has rows */
    uint64_t length; /* of the input, if the row is named for that; else 0 */
    unsigned tiles;  /* the input is this many copies of the same data */
    uint64_t row_count, row_length;
    uint64_t set_length;
    bool misaligned, unsorted;
    struct row_target target;
};

enum { MAX_ROWS = 1024 };

/* The size of the CPU's large arrays: past its caches, yet not too slow for one thread. */
uint64_t large_bytes_on_cpu(uint64_t large_bytes);

/* Fills rows, whose capacity is MAX_ROWS, and returns how many there are. */
size_t rows_list(uint64_t large_bytes, struct bench_row *rows);
