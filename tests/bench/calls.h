/* The kinds of job that are measured, each of which a peer answers with code of its own. */
#pragma once

/* tag, name in a row's name, operation, whether PyTorch is a peer, the type of any counts, indices
 * and offsets (which is the one that the best peer writes), and the arrays besides input */
#define CALLS(X)                                                                                   \
    X(PING, "ping", UNIQD_NO_OPERATION, false, I64, 0)                                             \
    X(COUNT, "count", UNIQD_OP_COUNT, false, I64, 0)                                               \
    X(COUNT_IF, "count_if", UNIQD_OP_COUNT, false, I64, 0)                                         \
    X(COUNT_MULTIPLES, "count_if", UNIQD_OP_COUNT, false, I64, 0)                                  \
    X(COUNT_STRIDED, "count", UNIQD_OP_COUNT, false, I64, 0)                                       \
    X(COUNT_ROWS, "count", UNIQD_OP_COUNT, true, I64, ROLE_BIT(ROW_COUNTS))                        \
    X(FIND, "find", UNIQD_OP_FIND, false, I64, 0)                                                  \
    X(SELECT, "select", UNIQD_OP_SELECT, false, I64, ROLE_BIT(OUTPUT))                             \
    X(EQUAL, "equal", UNIQD_OP_EQUAL, false, I64, ROLE_BIT(OTHER))                                 \
    X(EQUAL_WIDER, "equal", UNIQD_OP_EQUAL, false, I64, ROLE_BIT(OTHER))                           \
    X(ALLCLOSE, "allclose", UNIQD_OP_EQUAL, true, I64, ROLE_BIT(OTHER))                            \
    X(MISMATCH, "mismatch", UNIQD_OP_MISMATCH, false, I64, ROLE_BIT(OTHER))                        \
    X(DIFF, "diff", UNIQD_OP_DIFF, false, I64, ROLE_BIT(OTHER))                                    \
    X(ADJACENT_FIND, "adjacent_find", UNIQD_OP_ADJACENT_FIND, false, I64, 0)                       \
    X(UNIQUE_COUNT, "unique_count", UNIQD_OP_UNIQUE_COUNT, false, I64, 0)                          \
    X(UNIQUE_COPY, "unique", UNIQD_OP_UNIQUE, false, I64, ROLE_BIT(OUTPUT))                        \
    X(UNIQUE_IN_PLACE, "unique", UNIQD_OP_UNIQUE, false, I64, ROLE_BIT(OUTPUT))                    \
    X(RUN_LENGTHS, "run_lengths", UNIQD_OP_UNIQUE, false, I32, OUTPUT_AND(COUNTS))                 \
    X(LONG_RUNS, "run_lengths", UNIQD_OP_UNIQUE, true, I64, OUTPUT_AND(COUNTS))                    \
    X(FIRST_INDICES, "unique", UNIQD_OP_UNIQUE, false, I32, OUTPUT_AND(INDICES))                   \
    X(UNIQUE_INVERSE, "unique", UNIQD_OP_UNIQUE, true, I64, OUTPUT_AND(INVERSE))                   \
    X(BY_KEY, "unique_by_key", UNIQD_OP_UNIQUE, false, I64, OUTPUT_AND(CARRIED) | ROLE_BIT(CARRY)) \
    X(UNIQUE_ROWS, "unique", UNIQD_OP_UNIQUE, true, I64, OUTPUT_AND(OUTPUT_OFFSETS))               \
    X(DISTINCT, "distinct", UNIQD_OP_DISTINCT, true, I64, OUTPUT_AND(COUNTS))                      \
    X(DISTINCT_INVERSE, "distinct", UNIQD_OP_DISTINCT, true, I64,                                  \
      OUTPUT_AND(COUNTS) | ROLE_BIT(INVERSE))                                                      \
    X(DISTINCT_ROWS, "distinct", UNIQD_OP_DISTINCT, true, I64,                                     \
      OUTPUT_AND(COUNTS) | ROLE_BIT(OUTPUT_OFFSETS))

#define OUTPUT_AND(tag) (ROLE_BIT(OUTPUT) | ROLE_BIT(tag))

#define AS_CALL(tag, ...) CALL_##tag,
enum call { CALLS(AS_CALL) };

/* CALL_COUNT_MULTIPLES counts the multiples of a divisor that are greater than this. */
enum { MULTIPLES_ABOVE = 10 };
