#include "tests/bench/rows.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uniqd.h>

#include "proto/base.h"
#include "proto/job.h"
#include "proto/names.h"
#include "tests/bench/data.h"
#include "tests/bench/parallel.h"

/* tag, then the fields of its struct route */
#define ROUTES(X)                                                                                  \
    X(GPU, "gpu", OVER_UNIX, IN_RESIDENT, UNIQD_ON_GPU)                                            \
    X(GPU_FROM_SHARED, "gpu/from-shared", OVER_UNIX, IN_SHARED, UNIQD_ON_GPU)                      \
    X(GPU_FROM_HOST, "gpu/from-host", OVER_UNIX, IN_HOST, UNIQD_ON_GPU)                            \
    X(CPU, "cpu", OVER_UNIX, IN_SHARED, UNIQD_ON_CPU)                                              \
    X(CALLER, "caller", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER)                                       \
    X(UNIX, "way/unix", OVER_UNIX, IN_HOST, UNIQD_ON_CPU)                                          \
    X(IPC, "way/ipc", OVER_IPC, IN_HOST, UNIQD_ON_CPU)                                             \
    X(TCP, "way/tcp", OVER_TCP, IN_HOST, UNIQD_ON_CPU)                                             \
    X(UNIX_PAYLOAD, "way/unix/payload", OVER_UNIX, IN_HOST, UNIQD_ON_CPU)                          \
    X(UNIX_SHARED, "way/unix/shared", OVER_UNIX, IN_SHARED, UNIQD_ON_CPU)                          \
    X(UNIX_RESIDENT, "way/unix/resident", OVER_UNIX, IN_RESIDENT, UNIQD_ON_AUTO)                   \
    X(IPC_PAYLOAD, "way/ipc/payload", OVER_IPC, IN_HOST, UNIQD_ON_CPU)                             \
    X(IPC_SHARED, "way/ipc/shared", OVER_IPC, IN_SHARED, UNIQD_ON_CPU)                             \
    X(IPC_RESIDENT, "way/ipc/resident", OVER_IPC, IN_RESIDENT, UNIQD_ON_AUTO)                      \
    X(TCP_PAYLOAD, "way/tcp/payload", OVER_TCP, IN_HOST, UNIQD_ON_CPU)                             \
    X(TCP_RESIDENT, "way/tcp/resident", OVER_TCP, IN_RESIDENT, UNIQD_ON_AUTO)

/* tag, then the fields of its struct workload */
#define WORKLOADS(X)                                                                               \
    X(PING, "ping", .operation = UNIQD_NO_OPERATION)                                               \
    X(COUNT, "count", NULL, UNIQD_OP_COUNT, UNIQD_EQ, 1, .run_length = 1)                          \
    X(COUNT_IF, "count_if", NULL, UNIQD_OP_COUNT, UNIQD_GT, VALUE_COUNT / 2, .run_length = 1)      \
    X(EQUAL, "equal", NULL, UNIQD_OP_EQUAL, .run_length = 1)                                       \
    X(FIND_EARLY, "find", "early", UNIQD_OP_FIND, UNIQD_EQ, ABSENT_VALUE, 1, .hit = HIT_VALUE)     \
    X(FIND_NONE, "find", "none", UNIQD_OP_FIND, UNIQD_EQ, ABSENT_VALUE, .run_length = 1)           \
    X(MISMATCH_EARLY, "mismatch", "early", UNIQD_OP_MISMATCH, .run_length = 1,                     \
      .hit = HIT_DIFFERENCE)                                                                       \
    X(MISMATCH_NONE, "mismatch", "none", UNIQD_OP_MISMATCH, .run_length = 1)                       \
    X(PAIR_EARLY, "adjacent_find", "early", UNIQD_OP_ADJACENT_FIND, .run_length = NO_PAIRS,        \
      .hit = HIT_PAIR)                                                                             \
    X(PAIR_NONE, "adjacent_find", "none", UNIQD_OP_ADJACENT_FIND, .run_length = NO_PAIRS)          \
    X(UNIQUE_COUNT, "unique_count", "runs=2", UNIQD_OP_UNIQUE_COUNT, .run_length = 2)              \
    X(UNIQUE_1, "unique", "runs=1", UNIQD_OP_UNIQUE, .run_length = 1)                              \
    X(UNIQUE_2, "unique", "runs=2", UNIQD_OP_UNIQUE, .run_length = 2)                              \
    X(UNIQUE_64, "unique", "runs=64", UNIQD_OP_UNIQUE, .run_length = 64)                           \
    X(IN_PLACE, "unique", "runs=2/in-place", UNIQD_OP_UNIQUE, .run_length = 2, .in_place = true)

#define AS_TAG(tag, ...) tag,
#define AS_FIELDS(tag, ...) {__VA_ARGS__},
enum { ROUTES(AS_TAG) };
enum { WORKLOADS(AS_TAG) };
static const struct route routes[] = {ROUTES(AS_FIELDS)};
static const struct workload workloads[] = {WORKLOADS(AS_FIELDS)};

#define ONE(member) (UINT64_C(1) << (member))
#define SPAN(first, last) (ONE((last) + 1) - ONE(first))
#define PLACES (ONE(GPU) | ONE(CPU) | ONE(CALLER))
#define HEADLINE (ONE(COUNT) | ONE(EQUAL) | ONE(UNIQUE_2))
#define INTEGERS SPAN(UNIQD_I8, UNIQD_I64)
#define OTHER_TYPES (ONE(UNIQD_BOOL) | ONE(UNIQD_F16) | ONE(UNIQD_F32) | ONE(UNIQD_F64))
#define LARGE UINT64_MAX

/* A group stands for every combination of its routes, workloads and types. */
static const struct group {
    uint64_t routes, workloads, types;
    uint64_t bytes;
    bool misaligned;
} groups[] = {
    {PLACES, SPAN(COUNT, IN_PLACE), INTEGERS, .bytes = LARGE},
    {PLACES, HEADLINE, OTHER_TYPES, .bytes = LARGE},
    {PLACES, HEADLINE, INTEGERS, LARGE, .misaligned = true},
    {PLACES,
     ONE(COUNT_IF) | ONE(FIND_NONE) | ONE(MISMATCH_NONE) | ONE(PAIR_NONE) | ONE(UNIQUE_COUNT) |
         ONE(IN_PLACE),
     ONE(UNIQD_I8), LARGE, .misaligned = true},
    {PLACES, HEADLINE | ONE(FIND_NONE), ONE(UNIQD_I8) | ONE(UNIQD_I32), .bytes = 4 * MIB},
    {PLACES, HEADLINE | ONE(FIND_NONE), ONE(UNIQD_I8) | ONE(UNIQD_I32), .bytes = 32 * KIB},
    {SPAN(GPU_FROM_SHARED, GPU_FROM_HOST), ONE(COUNT), ONE(UNIQD_I32), .bytes = LARGE},
    {SPAN(GPU_FROM_SHARED, GPU_FROM_HOST), ONE(COUNT), ONE(UNIQD_I32), .bytes = 4 * MIB},
    {SPAN(UNIX, TCP), ONE(PING), ONE(UNIQD_NO_TYPE), .bytes = 0},
    {SPAN(UNIX_PAYLOAD, TCP_RESIDENT), ONE(COUNT), ONE(UNIQD_I32), .bytes = 32 * KIB},
    {SPAN(UNIX_PAYLOAD, TCP_RESIDENT), ONE(COUNT), ONE(UNIQD_I32), .bytes = 4 * MIB},
};

static void append_to_name(struct row *row, const char *part) {
    const size_t used = strlen(row->name);
    if (part) snprintf(row->name + used, sizeof row->name - used, "%s%s", used ? "/" : "", part);
}

static void append_size_to_name(struct row *row) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    uint64_t size = row->bytes;
    size_t unit = 0;
    for (; size % KIB == 0 && unit + 1 < COUNT_OF(units); unit++) size /= KIB;
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64 "%s", size, units[unit]);
    append_to_name(row, text);
}

static void name_row(struct row *row) {
    append_to_name(row, row->route->name);
    append_to_name(row, row->workload->name);
    append_to_name(row, type_name(row->type));
    append_to_name(row, row->workload->variant);
    if (row->misaligned) append_to_name(row, "misaligned");
    if (row->bytes) append_size_to_name(row);
}

/* A large size that is also one of the small ones would list some rows twice. */
static size_t add_if_new(struct row *rows, size_t count, struct row row) {
    name_row(&row);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].name, row.name) == 0) return count;
    assert(count < MAX_ROWS);
    rows[count] = row;
    return count + 1;
}

static size_t add_group(struct row *rows, size_t count, const struct group *group, struct row row) {
    for (size_t workload = 0; workload < COUNT_OF(workloads); workload++) {
        if (!(group->workloads & ONE(workload))) continue;
        row.workload = &workloads[workload];
        for (uint64_t types = group->types; types; types &= types - 1) {
            row.type = (uniqd_type)__builtin_ctzll(types);
            count = add_if_new(rows, count, row);
        }
    }
    return count;
}

size_t rows_list(uint64_t large_bytes, struct row *rows) {
    size_t count = 0;
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
            const struct row common = {.route = &routes[route],
                                       .bytes = group->bytes == LARGE ? large_bytes : group->bytes,
                                       .misaligned = group->misaligned};
            if (group->routes & ONE(route)) count = add_group(rows, count, group, common);
        }
    }
    return count;
}

/* Misaligned arrays each start a different number of elements past a page, and have odd length. */
static uniqd_array lay_out(const struct row *row, unsigned position) {
    const size_t size = type_size(row->type);
    const uint64_t length = row->bytes / size, skew = row->misaligned ? position + 1 : 0;
    return (uniqd_array){.type = row->type,
                         .length = row->misaligned ? (length - 8) | 1 : length,
                         .offset = position * round_up(row->bytes, 4 * KIB) + skew * size};
}

uniqd_job row_job(const struct row *row) {
    const struct workload *workload = row->workload;
    uniqd_job job = UNIQD_JOB(.operation = workload->operation);
    if (!job.operation) return job;
    job.input = lay_out(row, 0);
    if (job.operation == UNIQD_OP_EQUAL || job.operation == UNIQD_OP_MISMATCH)
        job.other = lay_out(row, 1);
    if (job.operation == UNIQD_OP_UNIQUE) job.output = lay_out(row, 1);
    if (workload->comparison)
        job.predicate = uniqd_compare(workload->comparison, uniqd_int(workload->value));
    return job;
}

uint64_t row_footprint(const struct row *row) {
    const uniqd_job job = row_job(row);
    uint64_t end = 1;
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(&job, role);
        if (array) end = MAX(end, array->offset + array_bytes(array));
    }
    return round_up(end, 4 * KIB);
}

void row_make_data(const struct row *row, const uniqd_job *job, uint64_t seed) {
    /* Each row has data of its own, so that what an earlier one left behind is never right. */
    for (const char *c = row->name; *c; c++) seed = seed * 31 + (unsigned char)*c;
    data_fill(&job->input, row->workload->run_length, seed);
    if (job->other.type)
        parallel_copy((char *)job->other.data + job->other.offset,
                      (char *)job->input.data + job->input.offset, array_bytes(&job->input));

    const enum hit hit = row->workload->hit;
    const uint64_t early = job->input.length / 100;
    if (hit) data_set(hit == HIT_DIFFERENCE ? &job->other : &job->input, early, ABSENT_VALUE);
    if (hit == HIT_PAIR) data_set(&job->input, early + 1, ABSENT_VALUE);
}

uint64_t row_traffic(const struct row *row, uint64_t answer) {
    const uniqd_job job = row_job(row);
    const uint64_t read_from_each = row->workload->hit ? answer + 1 : job.input.length;
    uint64_t bytes = 0;
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(&job, role);
        if (!array) continue;
        bytes += type_size(array->type) * (role_is_written(role) ? answer : read_from_each);
    }
    return bytes;
}
