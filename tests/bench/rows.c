#include "tests/bench/rows.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uniqd.h>

#include "proto/model/names.h"
#include "proto/util/base.h"

/* tag, then the fields of its struct route */
#define ROUTES(X)                                                                                  \
    X(GPU, "gpu", OVER_UNIX, IN_RESIDENT, UNIQD_ON_GPU, .caller = FROM_C)                          \
    X(GPU_FROM_SHARED, "gpu/from-shared", OVER_UNIX, IN_SHARED, UNIQD_ON_GPU, .caller = FROM_C)    \
    X(GPU_FROM_HOST, "gpu/from-host", OVER_UNIX, IN_HOST, UNIQD_ON_GPU, .caller = FROM_C)          \
    X(CPU, "cpu", OVER_UNIX, IN_SHARED, UNIQD_ON_CPU, .caller = FROM_C)                            \
    X(CALLER, "caller", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER, .caller = FROM_C)                     \
    X(UNIX, "way/unix", OVER_UNIX, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)                        \
    X(IPC, "way/ipc", OVER_IPC, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)                           \
    X(TCP, "way/tcp", OVER_TCP, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)                           \
    X(UNIX_PAYLOAD, "way/unix/payload", OVER_UNIX, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)        \
    X(UNIX_SHARED, "way/unix/shared", OVER_UNIX, IN_SHARED, UNIQD_ON_CPU, .caller = FROM_C)        \
    X(UNIX_RESIDENT, "way/unix/resident", OVER_UNIX, IN_RESIDENT, UNIQD_ON_AUTO, .caller = FROM_C) \
    X(IPC_PAYLOAD, "way/ipc/payload", OVER_IPC, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)           \
    X(IPC_SHARED, "way/ipc/shared", OVER_IPC, IN_SHARED, UNIQD_ON_CPU, .caller = FROM_C)           \
    X(IPC_RESIDENT, "way/ipc/resident", OVER_IPC, IN_RESIDENT, UNIQD_ON_AUTO, .caller = FROM_C)    \
    X(TCP_PAYLOAD, "way/tcp/payload", OVER_TCP, IN_HOST, UNIQD_ON_CPU, .caller = FROM_C)           \
    X(TCP_RESIDENT, "way/tcp/resident", OVER_TCP, IN_RESIDENT, UNIQD_ON_AUTO, .caller = FROM_C)    \
    X(NUMPY, "python/numpy", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER, .caller = FROM_PYTHON)           \
    X(NUMPY_ALONE, "python/numpy/no-daemon", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER, FROM_PYTHON,     \
      .has_no_daemon = true, .has_only_engine_peers = true)                                        \
    X(UNIQCTL, "uniqctl", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER, .caller = FROM_SHELL)               \
    X(BIG_ENDIAN_FILES, "uniqctl/big-endian", OVER_UNIX, IN_HOST, UNIQD_ON_CALLER,                 \
      .caller = FROM_SHELL)                                                                        \
    X(STEP_C, "step/c", STEP(FROM_C, WAITING))                                                     \
    X(STEP_TORCH, "step/torch", STEP(FROM_PYTHON, WAITING))                                        \
    X(STEP_CUPY, "step/cupy", STEP(FROM_PYTHON, WAITING))                                          \
    X(C_ALONE, "step/c/no-daemon", STEP(FROM_C, WAITING), .has_no_daemon = true)                   \
    X(TORCH_ALONE, "step/torch/no-daemon", STEP(FROM_PYTHON, WAITING), .has_no_daemon = true)      \
    X(TORCH_NO_WAIT, "step/torch/no-wait", STEP(FROM_PYTHON, NOT_WAITING))                         \
    X(C_GRAPH, "step/c/graph", STEP(FROM_C, IN_GRAPH))                                             \
    X(TORCH_GRAPH, "step/torch/graph", STEP(FROM_PYTHON, IN_GRAPH))                                \
    X(C_FIRST, "step/c/first", STEP(FROM_C, FIRST_CALL), .has_no_daemon = true)                    \
    X(TORCH_FIRST, "step/torch/first", STEP(FROM_PYTHON, FIRST_CALL), .has_no_daemon = true)       \
    X(TORCH_RESIDENT, "step/torch/resident", STEP(FROM_PYTHON, WITH_RESIDENT))

#define STEP(from, kind) OVER_UNIX, IN_DEVICE, UNIQD_ON_GPU, from, .form = STEP_##kind

#define RUNS(length) .data = {.run_length = (length)}
#define KEYS(...) .data = {.run_length = 1, .keys = __VA_ARGS__}
#define ZIPF KEYS(100000000, .spread = true, .frequencies = ZIPF_KEYS)
#define UNIFORM(times) KEYS(0, .spread = true), .repeats = (times)
#define DIFFERENT KEYS(1 << KEY_BITS, .spread = true, .frequencies = DIFFERENT_KEYS)
#define SHORT_ROWS .row_count = 1000000, .row_length = 30
#define LONG_ROWS .row_count = 3, .row_length = 100000000

/* tag, then the fields of its struct workload */
#define WORKLOADS(X)                                                                               \
    X(PING, .call = CALL_PING)                                                                     \
    X(COUNT, CALL_COUNT, NULL, RUNS(1), UNIQD_EQ, .value = 1)                                      \
    X(COUNT_IF, CALL_COUNT_IF, NULL, RUNS(1), UNIQD_GT, .value = VALUE_COUNT / 2)                  \
    X(EQUAL, CALL_EQUAL, NULL, RUNS(1))                                                            \
    X(FIND_EARLY, CALL_FIND, "early", RUNS(1), UNIQD_EQ, ABSENT_VALUE, .hit = HIT_VALUE)           \
    X(FIND_NONE, CALL_FIND, "none", RUNS(1), UNIQD_EQ, .value = ABSENT_VALUE)                      \
    X(MISMATCH_NONE, CALL_MISMATCH, "none", RUNS(1))                                               \
    X(PAIR_NONE, CALL_ADJACENT_FIND, "none", RUNS(NO_PAIRS))                                       \
    X(UNIQUE_COUNT, CALL_UNIQUE_COUNT, "runs=2", RUNS(2))                                          \
    X(UNIQUE_1, CALL_UNIQUE_COPY, "runs=1", RUNS(1))                                               \
    X(UNIQUE_2, CALL_UNIQUE_COPY, "runs=2", RUNS(2))                                               \
    X(UNIQUE_64, CALL_UNIQUE_COPY, "runs=64", RUNS(64))                                            \
    X(IN_PLACE, CALL_UNIQUE_IN_PLACE, "runs=2/in-place", RUNS(2))                                  \
    X(EQUAL_EARLY, CALL_EQUAL, "early", RUNS(1), .hit = HIT_DIFFERENCE)                            \
    X(FIND_LATE, CALL_FIND, "late", RUNS(1), UNIQD_EQ, ABSENT_VALUE, .hit = HIT_VALUE,             \
      .late = true)                                                                                \
    X(COPY, CALL_COPY, NULL, RUNS(1))                                                              \
    X(NONZERO, CALL_COUNT_NONZERO, NULL, KEYS(100))                                                \
    X(KEY_COUNT, CALL_DISTINCT_COUNT, "keys=1000", KEYS(1000))                                     \
    X(MULTIPLES, CALL_COUNT_MULTIPLES, "multiples", RUNS(1))                                       \
    X(LITERALS, CALL_COUNT_MULTIPLES, "new-literal", RUNS(1), .variation = NEW_LITERAL)            \
    X(COMPILE, CALL_COUNT_MULTIPLES, "new-expression", RUNS(1), .variation = NEW_SHAPE)            \
    X(ALLCLOSE, CALL_ALLCLOSE, NULL, RUNS(1), .others = NUDGED_VALUES)                             \
    X(DIFF_FAR, CALL_DIFF_FAR, "few/tolerance", RUNS(1), .others = NUDGED_VALUES, .hit = HIT_FEW)  \
    X(DIFF_FEW, CALL_DIFF, "few", RUNS(1), .hit = HIT_FEW)                                         \
    X(DIFF_ALL, CALL_DIFF, "all", RUNS(1), .others = HIGHER_VALUES)                                \
    X(MIXED, CALL_EQUAL_WIDER, "against-64-bit", RUNS(1))                                          \
    X(STRIDED, CALL_COUNT_STRIDED, "every-third", RUNS(1), UNIQD_EQ, 1, .step = 3)                 \
    X(SELECT_HALF, CALL_SELECT, "half", RUNS(1), UNIQD_GT, .value = VALUE_COUNT / 2)               \
    X(SELECT_FEW, CALL_SELECT, "few", RUNS(1), UNIQD_GT, .value = VALUE_COUNT - 1)                 \
    X(SELECT_MULTIPLES, CALL_SELECT_MULTIPLES, "multiples", RUNS(1))                               \
    X(UNIQUE_TENS, CALL_UNIQUE_TENS, "runs=2/same-tens", RUNS(2))                                  \
    X(FIRST_INDICES, CALL_FIRST_INDICES, "runs=2/indices", RUNS(2))                                \
    X(INVERSE, CALL_UNIQUE_INVERSE, "runs=2/inverse", RUNS(2))                                     \
    X(BY_KEY, CALL_BY_KEY, "runs=2", RUNS(2))                                                      \
    X(LONG_RUNS, CALL_LONG_RUNS, "min-length=3", KEYS(2), .min_length = 3)                         \
    X(COUNT_SHORT_ROWS, CALL_COUNT_ROWS, NULL, RUNS(1), UNIQD_EQ, 1, SHORT_ROWS)                   \
    X(COUNT_LONG_ROWS, CALL_COUNT_ROWS, NULL, RUNS(1), UNIQD_EQ, 1, LONG_ROWS)                     \
    X(UNIQUE_SHORT_ROWS, CALL_UNIQUE_ROWS, "runs=2", RUNS(2), SHORT_ROWS)                          \
    X(UNIQUE_LONG_ROWS, CALL_UNIQUE_ROWS, "runs=2", RUNS(2), LONG_ROWS)                            \
    X(LENGTHS_2, CALL_RUN_LENGTHS, "runs=2", RUNS(2))                                              \
    X(LENGTHS_64, CALL_RUN_LENGTHS, "runs=64", RUNS(64))                                           \
    X(KEYS_200, CALL_DISTINCT, "keys=200", KEYS(200))                                              \
    X(KEYS_1000, CALL_DISTINCT, "keys=1000", KEYS(1000))                                           \
    X(KEYS_20_BITS, CALL_DISTINCT, "keys=1048576", KEYS(1 << 20))                                  \
    X(FEW_SPREAD, CALL_DISTINCT, "keys=1000/spread", KEYS(1000, .spread = true))                   \
    X(SKEWED, CALL_DISTINCT, "keys=1048576/skewed", KEYS(1 << 20, .frequencies = ZIPF_KEYS))       \
    X(FEW_INVERSE, CALL_DISTINCT_INVERSE, "keys=1000/inverse", KEYS(1000))                         \
    X(MANY_INVERSE, CALL_DISTINCT_INVERSE, "keys=1048576/inverse", KEYS(1 << 20))                  \
    X(DISTINCT_SHORT_ROWS, CALL_DISTINCT_ROWS, "keys=100", KEYS(100), SHORT_ROWS)                  \
    X(DISTINCT_LONG_ROWS, CALL_DISTINCT_ROWS, "keys=1000", KEYS(1000), LONG_ROWS)                  \
    X(ZIPF_IDS, CALL_FACTORIZE, "zipf/inverse", ZIPF)                                              \
    X(UNIFORM_IDS, CALL_FACTORIZE, "uniform/inverse", UNIFORM(8))                                  \
    X(DIFFERENT_IDS, CALL_FACTORIZE, "different/inverse", DIFFERENT)                               \
    X(ZIPF_ROWS, CALL_FACTORIZE_ROWS, "zipf/inverse", ZIPF)                                        \
    X(UNIFORM_ROWS, CALL_FACTORIZE_ROWS, "uniform/inverse", UNIFORM(8))                            \
    X(DIFFERENT_ROWS, CALL_FACTORIZE_ROWS, "different/inverse", DIFFERENT)                         \
    X(ZIPF_EDGES, CALL_FACTORIZE_COLUMNS, "zipf/inverse", ZIPF)                                    \
    X(UNIFORM_EDGES, CALL_FACTORIZE_COLUMNS, "uniform/inverse", UNIFORM(8))                        \
    X(DIFFERENT_EDGES, CALL_FACTORIZE_COLUMNS, "different/inverse", DIFFERENT)                     \
    X(ZIPF_ISIN, CALL_ISIN, "zipf", ZIPF)                                                          \
    X(UNIFORM_ISIN, CALL_ISIN, "uniform", UNIFORM(0.5))                                            \
    X(DIFFERENT_ISIN, CALL_ISIN, "different", DIFFERENT)                                           \
    X(BINS, CALL_BINCOUNT, "keys=256", KEYS(256))                                                  \
    X(ZIPF_COUNTS, CALL_DISTINCT, "zipf", ZIPF)                                                    \
    X(DIFFERENT_COUNTS, CALL_DISTINCT, "different", DIFFERENT)                                     \
    X(LABELS, CALL_DISTINCT, "labels", .data = {.run_length = 64, .keys = 4096, .spread = true})   \
    X(MANY_SPREAD, CALL_DISTINCT, "keys=134217728/spread", KEYS(1 << 27, .spread = true))

/* tag, name, the type of its fields, how many, its size */
#define RECORDS(X)                                                                                 \
    X(PIXEL, "pixel", U8, 3, 3)                                                                    \
    X(INT2, "int2", I32, 2, 8)                                                                     \
    X(DOUBLE2, "double2", F64, 2, 16)                                                              \
    X(LONG4, "long4", I64, 4, 32)                                                                  \
    X(INT3, "int3", I32, 3, 12)                                                                    \
    X(LONG64, "long64", I64, 64, 512)                                                              \
    X(LONG512, "long512", I64, 512, 4096)                                                          \
    X(EDGE, "edge", I64, 2, 16)

#define AS_TAG(tag, ...) tag,
#define AS_FIELDS(tag, ...) {__VA_ARGS__},
enum { ROUTES(AS_TAG) };
enum { WORKLOADS(AS_TAG) };
static const struct bench_route routes[] = {ROUTES(AS_FIELDS)};
static const struct row_workload workloads[] = {WORKLOADS(AS_FIELDS)};

#define AS_CALL_NAME(tag, name, ...) name,
static const char *const call_names[] = {CALLS(AS_CALL_NAME)};

/* A plain type's element has the type's number, and the records follow. */
enum { BEFORE_RECORDS = TYPE_LIMIT, RECORDS(AS_TAG) };
#define AS_PLAIN(tag, ...) [UNIQD_##tag] = {.array = {.type = UNIQD_##tag}},
#define AS_RECORD(tag, name, type, count, size)                                                    \
    [tag] = {name,                                                                                 \
             {UNIQD_RECORD, .record = &(const uniqd_record){                                       \
                                size, 1, &(const uniqd_field){NULL, UNIQD_##type, 0, count}}}},
static const struct element elements[] = {UNIQD_TYPES(AS_PLAIN) RECORDS(AS_RECORD)};

__extension__ typedef unsigned __int128 set;
static_assert(COUNT_OF(workloads) < 128, "a set has 128 members at most");

#define ONE(member) ((set)1 << (member))
#define SPAN(first, last) (ONE((last) + 1) - ONE(first))
#define TYPE(tag) ONE(UNIQD_##tag)

#define IN_DAEMON (ONE(GPU) | ONE(CPU))
#define PLACES (IN_DAEMON | ONE(CALLER))
#define STAGED SPAN(GPU_FROM_SHARED, GPU_FROM_HOST)
#define STEPS SPAN(STEP_C, STEP_TORCH)
#define TRANSFER_ROUTES SPAN(UNIX_PAYLOAD, TCP_RESIDENT)
#define HEADLINE (ONE(COUNT) | ONE(EQUAL) | ONE(UNIQUE_2))
#define REDUCTIONS                                                                                 \
    (ONE(COUNT_IF) | ONE(FIND_NONE) | ONE(MISMATCH_NONE) | ONE(PAIR_NONE) | ONE(UNIQUE_COUNT))
#define FUNCTIONS                                                                                  \
    (HEADLINE | REDUCTIONS | ONE(NONZERO) | ONE(SELECT_FEW) | ONE(KEYS_1000) | ONE(KEY_COUNT))
#define COMPARISONS (ONE(ALLCLOSE) | ONE(DIFF_FEW))
#define INTEGERS SPAN(UNIQD_I8, UNIQD_I64)

/* Sizes that follow --bytes. LARGE is smaller on the CPU, and SIXTEENTH is for the jobs at which
 * its peers take longest. */
#define LARGE UINT64_MAX
#define SIXTEENTH (UINT64_MAX - 1)
#define EIGHTFOLD (UINT64_MAX - 2)

// clang-format off
#define DISTINCT_GROUPS(route, size)                                                               \
    {ONE(route), ONE(KEYS_200), TYPE(U8) | TYPE(BF16), .bytes = (size)},                           \
    {ONE(route), SPAN(KEYS_1000, DISTINCT_LONG_ROWS), TYPE(I32), .bytes = (size)},                 \
    {ONE(route), ONE(MANY_SPREAD), TYPE(I64), .bytes = (size)},                                    \
    {ONE(route), ONE(KEYS_20_BITS), TYPE(F32), .bytes = (size)}

#define PYTHON_GROUPS(routes, size)                                                                \
    {routes, FUNCTIONS, TYPE(I32), .bytes = (size)},                                               \
    {routes, COMPARISONS, TYPE(F32), .bytes = (size)}

#define STEP_GROUPS(routes, workload, type)                                                        \
    {routes, ONE(workload), TYPE(type), .length = 1000},                                           \
    {routes, ONE(workload), TYPE(type), .length = MIB},                                            \
    {routes, ONE(workload), TYPE(type), .length = 16 * MIB},                                       \
    {routes, ONE(workload), TYPE(type), .bytes = LARGE}

#define BOTH_ORDERS(...) {__VA_ARGS__}, {__VA_ARGS__, .unsorted = true}

#define ID_GROUP(size, workloads, is_unsorted, times)                                              \
    {ONE(STEP_TORCH), workloads, TYPE(I64), .length = (size), .unsorted = (is_unsorted),           \
     .target.speed_up = (times)}

#define ID_GROUPS(...)                                                                             \
    ID_GROUP(16 * KIB, __VA_ARGS__), ID_GROUP(128 * KIB, __VA_ARGS__),                             \
    ID_GROUP(MIB, __VA_ARGS__), ID_GROUP(16 * MIB, __VA_ARGS__)

#define RECORD_GROUPS(workloads, elements, size)                                                   \
    BOTH_ORDERS(ONE(STEP_TORCH), workloads, elements, .length = (size), .target.speed_up = 4)

#define ISIN_STEPS ONE(STEP_TORCH), SPAN(ZIPF_ISIN, DIFFERENT_ISIN), TYPE(I64)
// clang-format on

/* A group stands for every combination of its routes, workloads and elements. */
static const struct row_group {
    set routes, workloads, elements;
    uint64_t bytes;
    bool misaligned;
    uint64_t length; /* in place of bytes */
    uint64_t set_length;
    bool unsorted;
    struct row_target target;
} groups[] = {
    {ONE(GPU), HEADLINE, INTEGERS, .bytes = LARGE},
    {ONE(GPU), SPAN(COUNT, IN_PLACE), TYPE(I32), .bytes = LARGE},
    {ONE(GPU), ONE(FIND_NONE) | SPAN(UNIQUE_COUNT, UNIQUE_64), TYPE(I8), .bytes = LARGE},
    {ONE(CPU), HEADLINE, TYPE(I8) | TYPE(I32), .bytes = LARGE},
    {ONE(CPU), ONE(FIND_EARLY) | ONE(UNIQUE_COUNT) | SPAN(UNIQUE_64, IN_PLACE), TYPE(I32),
     .bytes = LARGE},
    {ONE(CALLER), ONE(COUNT) | ONE(UNIQUE_2), TYPE(I32), .bytes = LARGE},
    {ONE(GPU), ONE(EQUAL_EARLY) | ONE(FIND_LATE) | ONE(COPY), TYPE(I32), .bytes = LARGE},
    {ONE(GPU), HEADLINE, TYPE(BF16), .bytes = LARGE},
    {IN_DAEMON, ONE(UNIQUE_2), TYPE(BOOL) | TYPE(F32), .bytes = LARGE},
    {ONE(GPU), HEADLINE, TYPE(I16), LARGE, .misaligned = true},

    {ONE(GPU), HEADLINE, TYPE(I32), .bytes = SIXTEENTH},
    {PLACES, HEADLINE, TYPE(I32), .bytes = 4 * MIB},
    {PLACES, HEADLINE, TYPE(I32), .bytes = 32 * KIB},
    {PLACES, ONE(KEYS_1000), TYPE(I32), .bytes = 4 * MIB},
    {PLACES, ONE(DIFF_FEW), TYPE(F32), .bytes = 4 * MIB},

    {IN_DAEMON, ONE(MULTIPLES), TYPE(I32), .bytes = LARGE},
    {IN_DAEMON, SPAN(MULTIPLES, COMPILE), TYPE(I32), .bytes = 32 * KIB},
    {IN_DAEMON, COMPARISONS | ONE(MIXED), TYPE(F32), .bytes = LARGE},
    {ONE(GPU), ONE(DIFF_FAR), TYPE(F32), .bytes = LARGE},
    {IN_DAEMON, ONE(DIFF_ALL), TYPE(BF16), .bytes = LARGE},
    {ONE(GPU), SPAN(STRIDED, UNIQUE_LONG_ROWS), TYPE(I32), .bytes = LARGE},
    {ONE(CPU), ONE(SELECT_HALF) | ONE(INVERSE) | ONE(COUNT_SHORT_ROWS) | ONE(UNIQUE_SHORT_ROWS),
     TYPE(I32), .bytes = LARGE},
    {ONE(GPU), ONE(EQUAL) | ONE(UNIQUE_2), ONE(PIXEL) | ONE(LONG4), .bytes = LARGE},
    {ONE(CPU), ONE(UNIQUE_2), ONE(PIXEL), .bytes = LARGE},
    {ONE(GPU), SPAN(LENGTHS_2, LENGTHS_64), TYPE(I8) | TYPE(I32), .bytes = LARGE},
    {ONE(CPU), ONE(LENGTHS_2), TYPE(I32), .bytes = LARGE},
    DISTINCT_GROUPS(GPU, LARGE),
    {ONE(GPU), ONE(ZIPF_COUNTS) | ONE(DIFFERENT_COUNTS), TYPE(I64), .bytes = LARGE},
    DISTINCT_GROUPS(CPU, SIXTEENTH),
    {ONE(GPU), ONE(COUNT), TYPE(I8), .bytes = EIGHTFOLD},
    {ONE(GPU), ONE(UNIQUE_2), TYPE(I64), .bytes = EIGHTFOLD},

    {ONE(GPU_FROM_SHARED), ONE(UNIQUE_2), TYPE(I32), .bytes = LARGE},
    {STAGED, ONE(COUNT), TYPE(I32), .bytes = LARGE},
    {STAGED, ONE(COUNT), TYPE(I32), .bytes = 4 * MIB},
    {SPAN(UNIX, TCP), ONE(PING), TYPE(NO_TYPE), .bytes = 0},
    {TRANSFER_ROUTES, ONE(COUNT), TYPE(I32), .bytes = 32 * KIB},
    {TRANSFER_ROUTES, ONE(COUNT), TYPE(I32), .bytes = 4 * MIB},

    PYTHON_GROUPS(ONE(NUMPY), 4 * KIB),
    {ONE(NUMPY), HEADLINE, TYPE(I32), .bytes = 4 * MIB},
    PYTHON_GROUPS(ONE(NUMPY), SIXTEENTH),
    {ONE(NUMPY), ONE(BINS), TYPE(I64), .bytes = SIXTEENTH},
    {ONE(NUMPY_ALONE), ONE(FEW_SPREAD) | ONE(LABELS), TYPE(I64), LARGE, .unsorted = true},
    BOTH_ORDERS(ONE(NUMPY_ALONE), SPAN(ZIPF_COUNTS, DIFFERENT_COUNTS), TYPE(I64), .bytes = LARGE),
    {ONE(NUMPY_ALONE), ONE(ZIPF_ISIN), TYPE(I64), SIXTEENTH, .set_length = 1000},
    {ONE(NUMPY_ALONE), ONE(ZIPF_ISIN), TYPE(I64), SIXTEENTH, .set_length = MIB},

    {ONE(UNIQCTL), HEADLINE | ONE(SELECT_FEW) | ONE(KEY_COUNT), TYPE(I32), .bytes = LARGE},
    {ONE(UNIQCTL), COMPARISONS, TYPE(F32), .bytes = LARGE},
    {ONE(UNIQCTL), ONE(COUNT), TYPE(I32), .bytes = 4 * KIB},
    {ONE(BIG_ENDIAN_FILES), ONE(COUNT_IF), TYPE(I32), .bytes = LARGE},

    STEP_GROUPS(STEPS, COUNT, I32),
    {STEPS, ONE(COUNT_IF), TYPE(I64), .length = MIB},
    STEP_GROUPS(ONE(STEP_TORCH), MULTIPLES, I32),
    STEP_GROUPS(STEPS, FIND_EARLY, I64),
    STEP_GROUPS(STEPS, EQUAL, BF16),
    STEP_GROUPS(ONE(STEP_TORCH), ALLCLOSE, F32),
    STEP_GROUPS(STEPS, DIFF_FEW, BF16),
    STEP_GROUPS(STEPS, SELECT_HALF, I32),
    STEP_GROUPS(STEPS, UNIQUE_2, I32),
    STEP_GROUPS(STEPS, LENGTHS_2, I64),
    {ONE(STEP_CUPY), HEADLINE | ONE(SELECT_HALF), TYPE(I32), .length = MIB},
    {ONE(STEP_CUPY), ONE(UNIQUE_2), TYPE(I32), .bytes = LARGE},
    ID_GROUPS(ONE(ZIPF_IDS), false, 2),
    ID_GROUPS(ONE(ZIPF_IDS), true, 4),
    ID_GROUPS(ONE(UNIFORM_IDS), false, 2),
    ID_GROUPS(ONE(UNIFORM_IDS), true, 4),
    ID_GROUPS(ONE(DIFFERENT_IDS), false, 1.5),
    ID_GROUPS(ONE(DIFFERENT_IDS), true, 2),
    {ONE(TORCH_GRAPH), ONE(ZIPF_IDS), TYPE(I64), .length = MIB, .unsorted = true, .target.us = 60},
    RECORD_GROUPS(SPAN(ZIPF_ROWS, DIFFERENT_ROWS), ONE(INT3), 120 * KIB),
    RECORD_GROUPS(SPAN(ZIPF_ROWS, DIFFERENT_ROWS), ONE(INT3), 4 * MIB),
    RECORD_GROUPS(SPAN(ZIPF_ROWS, DIFFERENT_ROWS), ONE(LONG64) | ONE(LONG512), 100 * KIB),
    RECORD_GROUPS(SPAN(ZIPF_EDGES, DIFFERENT_EDGES), ONE(EDGE), 4 * MIB),
    {ONE(STEP_TORCH), ONE(BINS), TYPE(I64), .length = 64 * KIB, .target.speed_up = 2},
    {ISIN_STEPS, .length = 128 * KIB, .set_length = 1000},
    {ISIN_STEPS, .length = 16 * MIB, .set_length = 1000, .target.is_floor = true},
    {ISIN_STEPS, .length = 16 * MIB, .set_length = MIB, .target.us = 130},
    {SPAN(C_ALONE, TORCH_ALONE), ONE(COUNT) | ONE(UNIQUE_2), TYPE(I32), .length = 64 * KIB},
    {ONE(TORCH_NO_WAIT), ONE(COUNT) | ONE(SELECT_FEW), TYPE(I32), .length = 64 * KIB},
    {ONE(TORCH_NO_WAIT), ONE(EQUAL) | ONE(ALLCLOSE), TYPE(F32), .length = MIB},
    {SPAN(C_GRAPH, TORCH_FIRST), ONE(COUNT), TYPE(I32), .length = 64 * KIB},
    {SPAN(C_FIRST, TORCH_FIRST), ONE(ALLCLOSE), TYPE(F32), .length = 64 * KIB},
    {ONE(TORCH_RESIDENT), ONE(EQUAL), TYPE(F32), .length = MIB},
    {ONE(TORCH_RESIDENT), ONE(EQUAL), TYPE(F32), .length = 16 * MIB},
};

static void append_to_name(struct bench_row *row, const char *part) {
    const size_t used = strlen(row->name);
    if (part) snprintf(row->name + used, sizeof row->name - used, "%s%s", used ? "/" : "", part);
}

static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB"};
static const char *const element_units[] = {"", "K", "M", "G"};

static void append_size_to_name(struct bench_row *row, const char *prefix, uint64_t size,
                                const char *const *units) {
    size_t unit = 0;
    for (; size % KIB == 0 && unit + 1 < COUNT_OF(byte_units); unit++) size /= KIB;
    char text[32];
    snprintf(text, sizeof text, "%s%" PRIu64 "%s", prefix, size, units[unit]);
    append_to_name(row, text);
}

static void append_rows_to_name(struct bench_row *row) {
    char text[48];
    snprintf(text, sizeof text, "rows=%" PRIu64 "x%" PRIu64, row->row_count, row->row_length);
    append_to_name(row, text);
}

static void name_row(struct bench_row *row) {
    append_to_name(row, row->route->name);
    append_to_name(row, call_names[row->workload->call]);
    append_to_name(row,
                   row->element->name ? row->element->name : type_name(row->element->array.type));
    append_to_name(row, row->workload->variant);
    if (row->misaligned) append_to_name(row, "misaligned");
    if (row->unsorted) append_to_name(row, "unsorted");
    if (row->set_length) append_size_to_name(row, "set=", row->set_length, element_units);
    if (row->row_count) append_rows_to_name(row);
    else if (row->length) append_size_to_name(row, "", row->length, element_units);
    else if (row->bytes) append_size_to_name(row, "", row->bytes, byte_units);
}

/* A large size that is also one of the small ones would list some rows twice. */
static size_t add_if_new(struct bench_row *rows, size_t count, struct bench_row row) {
    name_row(&row);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].name, row.name) == 0) return count;
    assert(count < MAX_ROWS);
    rows[count] = row;
    return count + 1;
}

/* The longer side follows the size. */
static void size_rows(struct bench_row *row) {
    row->row_count = row->workload->row_count;
    row->row_length = row->workload->row_length;
    uint64_t *longer = row->row_count > row->row_length ? &row->row_count : &row->row_length;
    *longer = divide_up(*longer * row->bytes, GIB);
}

uint64_t large_bytes_on_cpu(uint64_t large_bytes) { return MIN(large_bytes, 256 * MIB); }

static struct bench_row row_in(const struct row_group *group, const struct bench_route *route,
                               uint64_t large) {
    struct bench_row row = {.route = route,
                            .bytes = group->bytes,
                            .length = group->length,
                            .tiles = 1,
                            .misaligned = group->misaligned,
                            .set_length = group->set_length,
                            .unsorted = group->unsorted,
                            .target = group->target};
    if (group->bytes == LARGE)
        row.bytes = route->on == UNIQD_ON_GPU ? large : large_bytes_on_cpu(large);
    if (group->bytes == SIXTEENTH) row.bytes = large / 16;
    if (group->bytes == EIGHTFOLD) {
        row.tiles = 8;
        row.bytes = row.tiles * round_up(large, sizeof(int64_t));
    }
    return row;
}

static size_t add_group(struct bench_row *rows, size_t count, const struct row_group *group,
                        struct bench_row row) {
    for (size_t workload = 0; workload < COUNT_OF(workloads); workload++) {
        if (!(group->workloads & ONE(workload))) continue;
        row.workload = &workloads[workload];
        size_rows(&row);
        for (size_t element = 0; element < COUNT_OF(elements); element++) {
            row.element = &elements[element];
            if (!(group->elements & ONE(element))) continue;
            if (row.length) row.bytes = row.length * uniqd_element_size(row.element->array);
            count = add_if_new(rows, count, row);
        }
    }
    return count;
}

size_t rows_list(uint64_t large_bytes, struct bench_row *rows) {
    size_t count = 0;
    for (size_t route = 0; route < COUNT_OF(routes); route++)
        for (const struct row_group *group = groups; group < groups + COUNT_OF(groups); group++)
            if (group->routes & ONE(route))
                count = add_group(rows, count, group, row_in(group, &routes[route], large_bytes));
    return count;
}
