/* Which jobs are valid, what a refusal says, and that a valid job survives its message. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/model/overlap.h"
#include "proto/model/rules.h"
#include "proto/wire/plain.h"
#include "tests/support/harness.h"

#define BYTES(n)                                                                                   \
    { .type = UNIQD_U8, .length = (n) }
#define WORDS(n)                                                                                   \
    { .type = UNIQD_U32, .length = (n) }
#define WORDS_AT(in, start, n)                                                                     \
    { .type = UNIQD_U32, .length = (n), .handle = (in), .offset = (start) }
#define ONE                                                                                        \
    {                                                                                              \
        UNIQD_SIGNED, { .i = 1 }                                                                   \
    }
#define OP(name) .operation = UNIQD_OP_##name

// clang-format off
#define OF(tag, n) {.type = UNIQD_##tag, .length = (n)}
#define STRIDED_AT(start, n, by) {UNIQD_U32, (n), .handle = 1, .offset = (start), .stride = (by)}
#define RECORDS(layout, n) {UNIQD_RECORD, (n), .record = &(layout)}
#define FIELDS(...) ((uniqd_field[]){__VA_ARGS__})
#define LAYOUT(size, ...)                                                                          \
    (const uniqd_record){size, COUNT_OF(FIELDS(__VA_ARGS__)), FIELDS(__VA_ARGS__)}
#define COUNT_RECORDS(...) {OP(COUNT), RECORDS(LAYOUT(__VA_ARGS__), 1)}
#define NAME_OF_63 "a123456789b123456789c123456789d123456789e123456789f123456789g12"
// clang-format on

static char memory[8];

static const uniqd_field point_fields[] = {{"x", UNIQD_F32, 1, 0}, {NULL, UNIQD_I16, 5, 2}};
static const uniqd_record point = {12, COUNT_OF(point_fields), point_fields};
static const uniqd_record opaque = {.size = 3}, largest = {.size = UNIQD_MAX_RECORD_BYTES};
static const uniqd_record too_large = {.size = UNIQD_MAX_RECORD_BYTES + 1}, sizeless = {0};
static const uniqd_record fieldless = {.size = 4, .field_count = 1};
static const uniqd_record too_many_fields = {1024, UNIQD_MAX_FIELDS + 1, point_fields};
static const uniqd_scalar parameters[] = {
    {UNIQD_SIGNED, {.i = -1}}, {UNIQD_UNSIGNED, {.u = UINT64_MAX}}, {UNIQD_REAL, {.f = 0.1}}, {0}};

static const struct job_row {
    const char *name;
    uniqd_job job;
    uniqd_status want;
    const char *mentions;
} valid[] =
    {
        // clang-format off
    {"count of the non-zero", .job = {OP(COUNT), BYTES(3)}},
    {"empty input", .job = {OP(UNIQUE_COUNT), BYTES(0)}},
    {"the largest array", .job = {OP(COUNT), WORDS(MAX_ARRAY_BYTES / 4)}},
    {"the lowest integer",
     .job = {OP(FIND), BYTES(3),
             .predicate = {UNIQD_GE, .value = {UNIQD_SIGNED, {.i = INT64_MIN}}}}},
    {"the highest integer",
     .job = {OP(FIND), BYTES(3),
             .predicate = {UNIQD_LT, .value = {UNIQD_UNSIGNED, {.u = UINT64_MAX}}}}},
    {"a NaN option with !=",
     .job = {OP(COUNT), BYTES(3), .predicate = {UNIQD_NE, .value = {UNIQD_REAL, {.f = -0.0}}},
             .equality = UNIQD_NANS_EQUAL}},
    {"arrays of different lengths", .job = {OP(EQUAL), BYTES(3), BYTES(4)}},
    {"an output that may prove too small", .job = {OP(UNIQUE), BYTES(3), .output = BYTES(0)}},
    {"every option",
     .job = {OP(MISMATCH), WORDS_AT(UINT64_MAX, 4, 2), WORDS_AT(7, 8, 1), .equality = UNIQD_BITWISE,
             .on = UNIQD_ON_GPU, .timeout_us = UINT64_MAX}},
    {"two types, with a tolerance",
     .job = {OP(EQUAL), BYTES(1), OF(F64, 1), .equality = UNIQD_NANS_EQUAL,
             .rtol = 0.1, .atol = 2}},
    {"two layouts with as many values", .job = {OP(DIFF), RECORDS(point, 2), RECORDS(opaque, 2)}},
    {"any two layouts, with an expression",
     .job = {OP(EQUAL), RECORDS(point, 2), BYTES(2), .predicate.text = "a.x == b"}},
    {"the largest record", .job = {OP(DISTINCT), RECORDS(largest, 2)}},
    {"the longest field name", .job = COUNT_RECORDS(1, {NAME_OF_63, UNIQD_U8, 0, 0})},
    {"a record at any offset",
     .job = {OP(COUNT), {UNIQD_RECORD, 1, .handle = 1, .offset = 5, .record = &point}}},
    {"strides", .job = {OP(EQUAL), STRIDED_AT(28, 5, -7), STRIDED_AT(0, 5, UNIQD_BROADCAST)}},
    {"parameters",
     .job = {OP(COUNT), BYTES(1), .predicate = {.text = "x > $2", parameters, 3}}},
    {"every output of unique",
     .job = {OP(UNIQUE), RECORDS(point, 4), .min_length = 2, .output = RECORDS(point, 1),
             .carry = RECORDS(opaque, 4), .carried = RECORDS(opaque, 2), .counts = OF(I32, 3),
             .indices = OF(U64, 0), .inverse = OF(I64, 4), .offsets = WORDS(3),
             .output_offsets = WORDS(3), .row_counts = WORDS(2)}},
    {"every output of diff",
     .job = {OP(DIFF), BYTES(6), BYTES(6), .indices = WORDS(6), .row_length = 3,
             .output_offsets = WORDS(3), .row_counts = WORDS(2), .row_indices = WORDS(2),
             .row_equal = OF(BOOL, 2)}},
    {"select for its indices alone", .job = {OP(SELECT), BYTES(3), .indices = WORDS(3)}},
    {"no rows at all", .job = {OP(COUNT), BYTES(0), .offsets = WORDS(1), .row_counts = WORDS(0)}},
    {"the most that i32 counts", .job = {OP(UNIQUE), BYTES(INT32_MAX), .counts = OF(I32, 1)}},
    {"narrow indices within short rows",
     .job = {OP(SELECT), BYTES(8 * GIB), .indices = OF(I32, 1), .row_length = 8}},
    {"distinct unsorted", .job = {OP(DISTINCT), BYTES(3), .unsorted = true}},
    {"the largest minimum count", .job = {OP(DISTINCT), BYTES(3), .min_count = UINT64_MAX}},
    {"bincount", .job = {OP(BINCOUNT), BYTES(3), .counts = OF(I64, 4), .bins = 4}},
    {"isin", .job = {OP(ISIN), BYTES(3), .set = OF(F64, 9), .mask = OF(BOOL, 3)}},
    {"an empty set, inverted", .job = {OP(FIND), BYTES(3), .set = BYTES(0), .invert = true}},
    {"the largest set",
     .job = {OP(COUNT), BYTES(3), .set = BYTES(2 * GIB), .equality = UNIQD_BITWISE}},
    {"a set of other records",
     .job = {OP(SELECT), RECORDS(opaque, 4), .set = RECORDS(point, 2), .output = RECORDS(opaque, 4),
             .row_length = 2, .equality = UNIQD_NANS_EQUAL}},
}, invalid[] = {
    {"no operation", {.input = BYTES(1)}, UNIQD_E_INVALID, "operation"},
    {"unknown operation", {.operation = 99, BYTES(1)}, UNIQD_E_INVALID, "operation 99"},
    {"negative operation", {.operation = -1, BYTES(1)}, UNIQD_E_INVALID, "operation -1"},
    {"unknown place", {OP(COUNT), BYTES(1), .on = 99}, UNIQD_E_INVALID, "place"},
    {"no input", {OP(COUNT)}, UNIQD_E_INVALID, "input"},
    {"no second array", {OP(EQUAL), BYTES(1)}, UNIQD_E_INVALID, "other"},
    {"no output", {OP(UNIQUE), BYTES(1)}, UNIQD_E_INVALID, "output"},
    {"a needless second array", {OP(FIND), BYTES(1), BYTES(1)}, UNIQD_E_INVALID, "other"},
    {"a needless output", {OP(UNIQUE_COUNT), BYTES(1), .output = BYTES(1)},
     UNIQD_E_INVALID, "output"},
    {"unknown type", {OP(COUNT), {.type = 99}}, UNIQD_E_INVALID, "type 99"},
    {"negative type", {OP(COUNT), {.type = -1}}, UNIQD_E_INVALID, "type -1"},
    {"one element too many", {OP(COUNT), WORDS(MAX_ARRAY_BYTES / 4 + 1)}, UNIQD_E_LIMIT, "limit"},
    {"a size that wraps to 0", {OP(COUNT), WORDS(UINT64_C(1) << 62)}, UNIQD_E_LIMIT, "limit"},
    {"an offset that wraps", {OP(COUNT), WORDS_AT(1, UINT64_MAX - 3, 1)},
     UNIQD_E_INVALID, "offset"},
    {"a misaligned offset", {OP(COUNT), WORDS_AT(1, 2, 1)}, UNIQD_E_INVALID, "aligned"},
    {"data and a handle", {OP(COUNT), {UNIQD_U8, 1, memory, .handle = 1}},
     UNIQD_E_INVALID, "both"},
    {"a copy that does not fit", {OP(COPY), BYTES(2), .output = BYTES(1)}, UNIQD_E_INVALID, "copy"},
    {"a needless predicate", {OP(ADJACENT_FIND), BYTES(1), .predicate = {UNIQD_EQ, .value = ONE}},
     UNIQD_E_INVALID, "comparison"},
    {"a value with no comparison", {OP(COUNT), BYTES(1), .predicate.value = ONE},
     UNIQD_E_INVALID, "comparison"},
    {"unknown comparison", {OP(COUNT), BYTES(1), .predicate = {7, .value = ONE}},
     UNIQD_E_INVALID, "comparison 7"},
    {"a comparison with no value", {OP(COUNT), BYTES(1), .predicate.comparison = UNIQD_EQ},
     UNIQD_E_INVALID, "value"},
    {"unknown kind of value", {OP(COUNT), BYTES(1), .predicate = {UNIQD_EQ, .value = {.kind = 4}}},
     UNIQD_E_INVALID, "value"},
    {"unknown equality", {OP(UNIQUE_COUNT), BYTES(1), .equality = 4}, UNIQD_E_INVALID, "equality"},
    {"bitwise count",
     {OP(COUNT), BYTES(1), .predicate = {UNIQD_EQ, .value = ONE}, .equality = UNIQD_BITWISE},
     UNIQD_E_INVALID, "bitwise"},
    {"a NaN option with <",
     {OP(COUNT), BYTES(1), .predicate = {UNIQD_LT, .value = ONE}, .equality = UNIQD_NANS_EQUAL},
     UNIQD_E_INVALID, "NaN"},
    {"a NaN option with copy",
     {OP(COPY), BYTES(1), .output = BYTES(1), .equality = UNIQD_NANS_EQUAL},
     UNIQD_E_INVALID, "NaN"},
    {"a record with no layout", {OP(COUNT), OF(RECORD, 1)}, UNIQD_E_INVALID, "no record layout"},
    {"a number with a layout", {OP(COUNT), {UNIQD_U8, 1, .record = &opaque}},
     UNIQD_E_INVALID, "a record layout"},
    {"a record of no size", {OP(COUNT), RECORDS(sizeless, 1)}, UNIQD_E_INVALID, "size"},
    {"a layout that lost its fields", {OP(COUNT), RECORDS(fieldless, 1)},
     UNIQD_E_INVALID, "fields"},
    {"a record one byte too large", {OP(COUNT), RECORDS(too_large, 1)},
     UNIQD_E_LIMIT, "1025 bytes"},
    {"one field too many", {OP(COUNT), RECORDS(too_many_fields, 1)}, UNIQD_E_LIMIT, "257 fields"},
    {"a nested record", COUNT_RECORDS(4, {NULL, UNIQD_RECORD, 0, 0}),
     UNIQD_E_INVALID, "number type"},
    {"a field past the end", COUNT_RECORDS(4, {NULL, UNIQD_U32, 1, 0}), UNIQD_E_INVALID, "byte 5"},
    {"a field whose offset wraps", COUNT_RECORDS(4, {NULL, UNIQD_U16, UINT32_MAX, 0}),
     UNIQD_E_INVALID, "ends at"},
    {"a field whose size wraps", COUNT_RECORDS(4, {NULL, UNIQD_U32, 0, 1 << 30}),
     UNIQD_E_INVALID, "ends at"},
    {"overlapping fields", COUNT_RECORDS(4, {NULL, UNIQD_U8, 0, 3}, {NULL, UNIQD_U16, 2, 0}),
     UNIQD_E_INVALID, "overlaps"},
    {"one name twice", COUNT_RECORDS(2, {"x", UNIQD_U8, 0, 0}, {"x", UNIQD_U8, 1, 0}),
     UNIQD_E_INVALID, "same name"},
    {"too long a name", COUNT_RECORDS(1, {NAME_OF_63 "3", UNIQD_U8, 0, 0}),
     UNIQD_E_LIMIT, "63 bytes"},
    {"a stride that wraps", {OP(COUNT), STRIDED_AT(0, 5, INT64_C(1) << 62)},
     UNIQD_E_LIMIT, "limit"},
    {"the lowest true stride", {OP(COUNT), STRIDED_AT(0, 2, -INT64_MAX)}, UNIQD_E_LIMIT, "limit"},
    {"a strided output", {OP(UNIQUE), WORDS(2), .output = STRIDED_AT(0, 2, 8)},
     UNIQD_E_INVALID, "packed"},
    {"an output of another type", {OP(SELECT), BYTES(1), .output = WORDS(1)},
     UNIQD_E_INVALID, "u32"},
    {"an output of other records", {OP(COPY), RECORDS(point, 1), .output = RECORDS(opaque, 1)},
     UNIQD_E_INVALID, "12 bytes"},
    {"select with no output", {OP(SELECT), BYTES(1), .offsets = WORDS(2)},
     UNIQD_E_INVALID, "needs an output"},
    {"run lengths from select", {OP(SELECT), BYTES(1), .counts = WORDS(1)},
     UNIQD_E_INVALID, "no counts"},
    {"a carry for distinct", {OP(DISTINCT), BYTES(1), .carry = BYTES(1), .carried = BYTES(1)},
     UNIQD_E_INVALID, "no carry"},
    {"a carry that goes nowhere", {OP(UNIQUE), BYTES(1), .carry = BYTES(1)},
     UNIQD_E_INVALID, "needs a carried"},
    {"nothing to carry", {OP(UNIQUE), BYTES(1), .carried = BYTES(1)},
     UNIQD_E_INVALID, "needs a carry"},
    {"a short carry", {OP(UNIQUE), BYTES(2), .carry = BYTES(1), .carried = BYTES(2)},
     UNIQD_E_INVALID, "carry has 1"},
    {"carried as another type", {OP(UNIQUE), BYTES(1), .carry = BYTES(1), .carried = WORDS(1)},
     UNIQD_E_INVALID, "carried is u32"},
    {"counts as bytes", {OP(UNIQUE), BYTES(1), .counts = BYTES(1)}, UNIQD_E_INVALID, "not u8"},
    {"indices as floats", {OP(UNIQUE), BYTES(1), .indices = OF(F64, 1)},
     UNIQD_E_INVALID, "not f64"},
    {"more than i32 counts", {OP(UNIQUE), BYTES(2 * GIB), .counts = OF(I32, 1)},
     UNIQD_E_INVALID, "too narrow"},
    {"more than u32 indexes", {OP(SELECT), BYTES(4 * GIB), .indices = WORDS(1)},
     UNIQD_E_INVALID, "too narrow"},
    {"narrow offsets for short rows",
     {OP(SELECT), BYTES(4 * GIB), .row_length = GIB, .output_offsets = WORDS(5)},
     UNIQD_E_INVALID, "too narrow"},
    {"a short inverse", {OP(DISTINCT), BYTES(3), .inverse = WORDS(2)},
     UNIQD_E_INVALID, "inverse has room for 2"},
    {"answers for rows, but no rows", {OP(COUNT), BYTES(3), .row_counts = WORDS(1)},
     UNIQD_E_INVALID, "needs rows"},
    {"a part of a row", {OP(COUNT), BYTES(7), .row_length = 2}, UNIQD_E_INVALID, "whole number"},
    {"rows given twice", {OP(COUNT), BYTES(2), .row_length = 2, .offsets = WORDS(2)},
     UNIQD_E_INVALID, "not both"},
    {"no offsets", {OP(COUNT), BYTES(0), .offsets = WORDS(0)}, UNIQD_E_INVALID, "offsets is empty"},
    {"offsets as floats", {OP(COUNT), BYTES(1), .offsets = OF(F32, 2)}, UNIQD_E_INVALID, "not f32"},
    {"a copy by rows", {OP(COPY), BYTES(2), .output = BYTES(2), .row_length = 1},
     UNIQD_E_INVALID, "no rows"},
    {"too few row counts", {OP(COUNT), BYTES(4), .row_length = 2, .row_counts = WORDS(1)},
     UNIQD_E_INVALID, "writes 2"},
    {"no room for the last offset",
     {OP(DISTINCT), BYTES(4), .row_length = 2, .output_offsets = WORDS(2)},
     UNIQD_E_INVALID, "writes 3"},
    {"row_equal as bytes", {OP(EQUAL), BYTES(1), BYTES(1), .row_length = 1, .row_equal = BYTES(1)},
     UNIQD_E_INVALID, "must be bool"},
    {"rows of two lengths", {OP(EQUAL), BYTES(2), BYTES(4), .row_length = 2},
     UNIQD_E_INVALID, "by rows"},
    {"a diff of two lengths", {OP(DIFF), BYTES(2), BYTES(3)}, UNIQD_E_INVALID, "other has 3"},
    {"a record against a number", {OP(EQUAL), RECORDS(point, 1), BYTES(1)},
     UNIQD_E_INVALID, "3 values"},
    {"errors between unlike elements",
     {OP(DIFF), RECORDS(point, 1), BYTES(1), .predicate.text = "a.x == b"},
     UNIQD_E_INVALID, "3 values"},
    {"the bits of two types", {OP(EQUAL), OF(I32, 1), WORDS(1), .equality = UNIQD_BITWISE},
     UNIQD_E_INVALID, "u32"},
    {"a record against a value", {OP(COUNT), RECORDS(point, 1),
     .predicate = {UNIQD_EQ, .value = ONE}},
     UNIQD_E_INVALID, "expression"},
    {"two predicates", {OP(COUNT), BYTES(1), .predicate = {UNIQD_EQ, ONE, .text = "x"}},
     UNIQD_E_INVALID, "both"},
    {"an empty expression", {OP(COUNT), BYTES(1), .predicate.text = ""}, UNIQD_E_INVALID, "empty"},
    {"an expression for distinct", {OP(DISTINCT), BYTES(1), .predicate.text = "a == b"},
     UNIQD_E_INVALID, "no expression"},
    {"parameters alone", {OP(COUNT), BYTES(1), .predicate = {.parameters = parameters, 1}},
     UNIQD_E_INVALID, "no expression"},
    {"a parameter with no value", {OP(COUNT), BYTES(1), .predicate = {.text = "x", parameters, 4}},
     UNIQD_E_INVALID, "$3"},
    {"parameters that are missing", {OP(COUNT), BYTES(1), .predicate = {.text = "x", NULL, 1}},
     UNIQD_E_INVALID, "$0"},
    {"one parameter too many", {OP(COUNT), BYTES(1), .predicate = {.text = "x", parameters, 65}},
     UNIQD_E_LIMIT, "65"},
    {"a NaN option with an expression",
     {OP(UNIQUE_COUNT), BYTES(1), .predicate.text = "a", .equality = UNIQD_NANS_EQUAL},
     UNIQD_E_INVALID, "isnan"},
    {"a tolerance for neighbours", {OP(UNIQUE_COUNT), BYTES(1), .atol = 1},
     UNIQD_E_INVALID, "no tolerance"},
    {"a negative tolerance", {OP(EQUAL), BYTES(1), BYTES(1), .rtol = -1},
     UNIQD_E_INVALID, "negative"},
    {"an infinite tolerance", {OP(EQUAL), BYTES(1), BYTES(1), .atol = INFINITY},
     UNIQD_E_INVALID, "finite"},
    {"a tolerance of NaN", {OP(EQUAL), BYTES(1), BYTES(1), .rtol = NAN}, UNIQD_E_INVALID, "finite"},
    {"a tolerance with an expression",
     {OP(EQUAL), BYTES(1), BYTES(1), .predicate.text = "a", .atol = 1},
     UNIQD_E_INVALID, "not both"},
    {"a tolerance for bits", {OP(EQUAL), BYTES(1), BYTES(1), .equality = UNIQD_BITWISE, .atol = 1},
     UNIQD_E_INVALID, "contradicts"},
    {"a run length for distinct", {OP(DISTINCT), BYTES(1), .min_length = 2},
     UNIQD_E_INVALID, "run length"},
    {"unique unsorted", {OP(UNIQUE_COUNT), BYTES(1), .unsorted = true},
     UNIQD_E_INVALID, "no unsorted"},
    {"a minimum count for count", {OP(COUNT), BYTES(1), .min_count = 2},
     UNIQD_E_INVALID, "no minimum count"},
    {"bins for distinct", {OP(DISTINCT), BYTES(1), .bins = 2}, UNIQD_E_INVALID, "no bins"},
    {"narrow bins", {OP(BINCOUNT), BYTES(1), .counts = OF(I32, 1)}, UNIQD_E_INVALID, "i64 or u64"},
    {"bins and a minimum", {OP(BINCOUNT), BYTES(1), .counts = OF(I64, 1), .bins = 1, .min_length = 1},
     UNIQD_E_INVALID, "not both"},
    {"isin with no set", {OP(ISIN), BYTES(1), .mask = OF(BOOL, 1)}, UNIQD_E_INVALID, "a set"},
    {"isin with no mask", {OP(ISIN), BYTES(1), .set = BYTES(1)}, UNIQD_E_INVALID, "a mask"},
    {"a short mask", {OP(ISIN), BYTES(2), .set = BYTES(1), .mask = OF(BOOL, 1)},
     UNIQD_E_INVALID, "mask has room for 1"},
    {"a mask of words", {OP(ISIN), BYTES(1), .set = BYTES(1), .mask = WORDS(1)},
     UNIQD_E_INVALID, "must be bool"},
    {"isin by rows", {OP(ISIN), BYTES(2), .set = BYTES(1), .mask = OF(BOOL, 2), .row_length = 1},
     UNIQD_E_INVALID, "no rows"},
    {"a mask from count", {OP(COUNT), BYTES(1), .set = BYTES(1), .mask = OF(BOOL, 1)},
     UNIQD_E_INVALID, "no mask"},
    {"a set for distinct", {OP(DISTINCT), BYTES(1), .set = BYTES(1)}, UNIQD_E_INVALID, "no set"},
    {"nothing to invert", {OP(COUNT), BYTES(1), .invert = true}, UNIQD_E_INVALID, "needs a set"},
    {"a set and a value",
     {OP(COUNT), BYTES(1), .set = BYTES(1), .predicate = {UNIQD_EQ, .value = ONE}},
     UNIQD_E_INVALID, "not both"},
    {"a set and an expression", {OP(FIND), BYTES(1), .set = BYTES(1), .predicate.text = "x"},
     UNIQD_E_INVALID, "not both"},
    {"a set with a tolerance", {OP(COUNT), BYTES(1), .set = BYTES(1), .atol = 1},
     UNIQD_E_INVALID, "no tolerance"},
    {"a set of numbers for records", {OP(COUNT), RECORDS(point, 1), .set = BYTES(1)},
     UNIQD_E_INVALID, "one of set has 1"},
    {"the bits of a set of another type",
     {OP(COUNT), OF(I32, 1), .set = WORDS(1), .equality = UNIQD_BITWISE},
     UNIQD_E_INVALID, "set has u32"},
    {"one key too many", {OP(COUNT), BYTES(1), .set = BYTES(2 * GIB + 1)}, UNIQD_E_LIMIT, "2^31"},
};

static const struct {
    const char *name;
    uniqd_job job;
    bool allowed, in_place;
} overlaps[] = {
    {"the same view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 4)}, true, true},
    {"a shorter view", {OP(UNIQUE), WORDS_AT(1, 8, 4), .output = WORDS_AT(1, 8, 3)}, false, false},
    {"just after", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 16, 4)}, true, false},
    {"just before", {OP(UNIQUE), WORDS_AT(1, 16, 4), .output = WORDS_AT(1, 0, 4)}, true, false},
    {"its last element", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 12, 4)},
     false, false},
    {"its first element", {OP(UNIQUE), WORDS_AT(1, 12, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"an empty output", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 8, 0)}, true, false},
    {"another handle", {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(2, 0, 4)}, true, false},
    {"a copy onto itself", {OP(COPY), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"two inputs", {OP(EQUAL), WORDS_AT(1, 0, 4), WORDS_AT(1, 4, 4)}, true, false},
    {"one address, spelled two ways",
     {OP(UNIQUE), {UNIQD_U8, 4, memory, .offset = 2}, .output = {UNIQD_U8, 4, .data = memory + 2}},
     true, true},
    {"select in place", {OP(SELECT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)}, true, true},
    {"distinct in place", {OP(DISTINCT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"carried in place",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .carry = WORDS_AT(2, 0, 4), .carried = WORDS_AT(2, 0, 4)},
     true, true},
    {"carried over the input",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .carry = WORDS_AT(2, 0, 4), .carried = WORDS_AT(1, 0, 4)},
     false, false},
    {"in place over the carry too",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4), .carry = WORDS_AT(1, 0, 4),
      .carried = WORDS_AT(2, 0, 4)}, false, true},
    {"inverse over the input", {OP(UNIQUE), WORDS_AT(1, 0, 4), .inverse = WORDS_AT(1, 0, 4)},
     false, false},
    {"the input as its own set", {OP(COUNT), WORDS_AT(1, 0, 4), .set = WORDS_AT(1, 0, 4)},
     true, false},
    {"in place over the set too",
     {OP(SELECT), WORDS_AT(1, 0, 4), .output = WORDS_AT(1, 0, 4), .set = WORDS_AT(1, 8, 1)},
     false, true},
    {"a mask over the input",
     {OP(ISIN), WORDS_AT(1, 0, 4), .set = WORDS_AT(2, 0, 4), .mask = {UNIQD_BOOL, 4, .handle = 1}},
     false, false},
    {"two outputs",
     {OP(UNIQUE), WORDS_AT(1, 0, 4), .counts = WORDS_AT(2, 0, 4), .indices = WORDS_AT(2, 12, 4)},
     false, false},
    {"over a strided input", {OP(UNIQUE), STRIDED_AT(0, 4, 8), .output = WORDS_AT(1, 0, 4)},
     false, false},
    {"below a backward input", {OP(UNIQUE), STRIDED_AT(12, 4, -4), .output = WORDS_AT(1, 0, 1)},
     false, false},
    {"above a backward input", {OP(UNIQUE), STRIDED_AT(12, 4, -4), .output = WORDS_AT(1, 16, 4)},
     true, false},
    {"after a broadcast",
     {OP(UNIQUE), STRIDED_AT(0, 4, UNIQD_BROADCAST), .output = WORDS_AT(1, 4, 4)}, true, false},
    // clang-format on
};

static bool texts_match(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool fields_match(const uniqd_record *a, const uniqd_record *b) {
    if (a->field_count != b->field_count) return false;
    for (unsigned i = 0; i < a->field_count; i++) {
        const uniqd_field *x = &a->fields[i], *y = &b->fields[i];
        if (!texts_match(x->name, y->name) || x->type != y->type || x->offset != y->offset ||
            x->count != y->count)
            return false;
    }
    return true;
}

/* Only the arrays that are looked into need their fields. */
static bool arrays_match(const uniqd_array *a, const uniqd_array *b, enum role role) {
    return a->type == b->type && a->length == b->length && a->handle == b->handle &&
           a->offset == b->offset && a->stride == b->stride && element_size(a) == element_size(b) &&
           (!a->record || (role > ROLE_OTHER && role != ROLE_SET) ||
            fields_match(a->record, b->record));
}

static bool scalars_match(uniqd_scalar a, uniqd_scalar b) {
    return a.kind == b.kind && a.as.u == b.as.u;
}

static bool predicates_match(uniqd_predicate a, uniqd_predicate b) {
    if (a.parameter_count != b.parameter_count) return false;
    for (unsigned i = 0; i < a.parameter_count; i++)
        if (!scalars_match(a.parameters[i], b.parameters[i])) return false;
    return a.comparison == b.comparison && scalars_match(a.value, b.value) &&
           texts_match(a.text, b.text);
}

static bool jobs_match(uniqd_job a, uniqd_job b) {
    FOR_EACH_ROLE (role)
        if (!arrays_match(job_field(&a, role), job_field(&b, role), role)) return false;
    return a.operation == b.operation && predicates_match(a.predicate, b.predicate) &&
           a.equality == b.equality && a.rtol == b.rtol && a.atol == b.atol &&
           a.min_length == b.min_length && a.row_length == b.row_length && a.on == b.on &&
           a.timeout_us == b.timeout_us && a.unsorted == b.unsorted && a.min_count == b.min_count &&
           a.bins == b.bins && a.invert == b.invert && a.whole_rows == b.whole_rows;
}

/* The decoded job must stand without the message, which is freed. */
static uniqd_status deliver(const Uniqd__Job *sent, uniqd_job *out, struct job_parts *parts,
                            uniqd_error *err) {
    uint8_t *packed = test_alloc(uniqd__job__get_packed_size(sent));
    Uniqd__Job *received = uniqd__job__unpack(NULL, uniqd__job__pack(sent, packed), packed);
    free(packed);
    ck_assert_ptr_nonnull(received);
    const uniqd_status status = job_decode(received, out, parts, err);
    uniqd__job__free_unpacked(received, NULL);
    return status == UNIQD_OK ? job_validate(out, err) : status;
}

static void expect_fixed_layout_to_hold(const char *name, const uniqd_job *job) {
    bool is_plain =
        !job->unsorted && !job->min_count && !job->invert && !job->bins && !job->whole_rows;
    FOR_EACH_ROLE_IN (role, job_roles(job)) {
        const uniqd_array *array = job_array(job, role);
        is_plain &=
            !array->stride && !array->record && !array->named && array->length < UINT64_C(1) << 56;
    }
    uint8_t bytes[FRAME_MAX_HEAD];
    const size_t size = plain_job_write(job, 77, bytes);
    ck_assert_msg((size > 0) == is_plain, "%s", name);
    if (!size) return;
    uint64_t id;
    struct frame frame;
    for (size_t cut = 0; cut < size; cut++)
        ck_assert_int_eq(plain_job_open(bytes, cut, &id, &frame, NULL), UNIQD_E_PROTOCOL);
    ck_assert_int_eq(plain_job_open(bytes, size + 3, &id, &frame, NULL), UNIQD_OK);
    ck_assert(id == 77 && frame.payload == bytes + size && frame.payload_size == 3);
    uniqd_job decoded;
    struct allocations *parts = NULL;
    ck_assert_int_eq(plain_job_decode(bytes, &decoded, &parts, NULL), UNIQD_OK);
    ck_assert_msg(jobs_match(decoded, *job), "%s: it changed in the fixed layout", name);
    allocations_free(parts);
}

static void expect_to_survive(const char *name, const uniqd_job *job) {
    uniqd_error err;
    ck_assert_msg(job_validate(job, &err) == UNIQD_OK, "%s: %s", name, err.message);
    struct job_message sent;
    job_encode(job, &sent, NULL);
    uniqd_job decoded;
    struct job_parts parts = {0};
    ck_assert_msg(deliver(&sent.job, &decoded, &parts, &err) == UNIQD_OK, "%s: %s", name,
                  err.message);
    ck_assert_msg(jobs_match(decoded, *job), "%s: it changed on the way", name);
    job_parts_free(&parts);
    expect_fixed_layout_to_hold(name, job);
}

START_TEST(a_valid_job_survives_its_message) { expect_to_survive(valid[_i].name, &valid[_i].job); }
END_TEST

START_TEST(a_job_at_every_limit_survives_and_fits_a_frame) {
    static char names[UNIQD_MAX_FIELDS][UNIQD_MAX_FIELD_NAME + 1], text[UNIQD_MAX_TEXT + 2];
    uniqd_field fields[UNIQD_MAX_FIELDS];
    for (unsigned i = 0; i < UNIQD_MAX_FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "f%0*u", UNIQD_MAX_FIELD_NAME - 1, i);
        fields[i] = (uniqd_field){names[i], UNIQD_F16, 4 * i, 2};
    }
    const uniqd_record record = {UNIQD_MAX_RECORD_BYTES, UNIQD_MAX_FIELDS, fields};
    uniqd_scalar values[UNIQD_MAX_PARAMETERS];
    for (unsigned i = 0; i < UNIQD_MAX_PARAMETERS; i++)
        values[i] = (uniqd_scalar){UNIQD_UNSIGNED, {.u = UINT64_MAX - i}};
    memset(text, 'a', UNIQD_MAX_TEXT);
    const uniqd_job job = {OP(DIFF), RECORDS(record, 1), RECORDS(record, 1),
                           .predicate = {.text = text, values, UNIQD_MAX_PARAMETERS}};
    expect_to_survive("the largest job", &job);
    expect_to_survive("the largest plain job",
                      &(uniqd_job){OP(COUNT), BYTES(1), .predicate = job.predicate});

    struct job_message sent;
    job_encode(&job, &sent, NULL);
    ck_assert_uint_lt(uniqd__job__get_packed_size(&sent.job) + KIB, FRAME_MAX_HEAD);

    text[UNIQD_MAX_TEXT] = 'a';
    ck_assert_int_eq(job_validate(&job, NULL), UNIQD_E_LIMIT);
}
END_TEST

START_TEST(children_survive_in_messages_that_fit_a_frame) {
    enum { COUNT = 3000, NAMED_FROM = 2000 };
    char member[UNIQD_MAX_MEMBER_NAME + 1] = "";
    memset(member, 'm', UNIQD_MAX_MEMBER_NAME);
    const uniqd_reference reference = {"model", member, .form = 1};
    uniqd_array *arrays = test_alloc(COUNT * sizeof *arrays);
    for (unsigned i = 0; i < COUNT; i++)
        arrays[i] = (uniqd_array){i % 2 ? UNIQD_C64 : UNIQD_F8E5M2, i, .offset = 8 * i,
                                  .named = i < NAMED_FROM ? NULL : &reference};
    const uniqd_array each = {UNIQD_EACH, COUNT, .children = arrays};
    const uniqd_job job = {OP(DIFF), .input = each, .other = each};
    uint8_t frame[FRAME_MAX_HEAD];
    ck_assert_uint_eq(plain_job_write(&job, 1, frame), 0);

    struct job_parts parts = {0};
    while (parts.child_count < 2 * COUNT) {
        struct allocations *messages = NULL;
        Uniqd__Children sent;
        ck_assert_int_eq(children_encode(&job, parts.child_count, &sent, &messages, NULL),
                         UNIQD_OK);
        ck_assert_uint_le(uniqd__children__get_packed_size(&sent), FRAME_MAX_CONTENT);
        ck_assert_int_eq(children_decode(&sent, &parts, NULL), UNIQD_OK);
        allocations_free(messages);
    }
    struct job_message sent;
    uniqd_job decoded;
    ck_assert_int_eq(job_encode(&job, &sent, NULL), UNIQD_OK);
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, NULL), UNIQD_OK);
    for (unsigned i = 0; i < COUNT; i++) {
        ck_assert(arrays_match(decoded.input.children + i, arrays + i, ROLE_INPUT));
        ck_assert(arrays_match(decoded.other.children + i, arrays + i, ROLE_OTHER));
    }
    ck_assert_str_eq(decoded.other.children[COUNT - 1].named->member, member);
    job_parts_free(&parts);
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, NULL), UNIQD_E_INVALID);
    free(arrays);
}
END_TEST

START_TEST(a_nul_does_not_cut_an_expression_short) {
    struct job_message sent;
    job_encode(&(uniqd_job){OP(COUNT), BYTES(1), .predicate.text = "x"}, &sent, NULL);
    uint8_t text[] = "x\0> 1";
    sent.predicate.text = (ProtobufCBinaryData){sizeof text - 1, text};
    uniqd_job decoded;
    struct job_parts parts = {0};
    uniqd_error err;
    ck_assert_int_eq(deliver(&sent.job, &decoded, &parts, &err), UNIQD_E_INVALID);
    ck_assert_ptr_nonnull(strstr(err.message, "NUL at byte 1"));
    job_parts_free(&parts);
}
END_TEST

static const uniqd_result results[] = {
    {1, 2, true, true, UNIQD_ON_GPU, 3, 0.5, INFINITY, 4, 5, .nans = UINT64_MAX, .finite = 6,
     .mean_abs = 7, .rmse = 8, .rel_l2 = 9, .cosine = -1, .input_rms = 10, .other_rms = 11,
     .max_ulps = UNIQD_NO_ULPS},
    {.count = UINT64_MAX, .equal = true, .ran_on = UNIQD_ON_CPU},
};

static void expect_result(const Uniqd__Result *message, const uniqd_result *want) {
    const uniqd_result got = result_decode(message);
    ck_assert(got.count == want->count && got.index == want->index);
    ck_assert(got.found == want->found && got.equal == want->equal);
    ck_assert(got.ran_on == want->ran_on && got.gpu == want->gpu && got.nans == want->nans);
    ck_assert(got.max_abs == want->max_abs && got.max_abs_index == want->max_abs_index);
    ck_assert(got.max_rel == want->max_rel && got.max_rel_index == want->max_rel_index);
    ck_assert_mem_eq(&got.finite, &want->finite,
                     offsetof(uniqd_result, reserved) - offsetof(uniqd_result, finite));
}

START_TEST(a_result_survives_its_message) {
    Uniqd__Result sent;
    result_encode(&results[_i], &sent);
    uint8_t packed[2 * PLAIN_MAX_RESULT];
    Uniqd__Result *received =
        uniqd__result__unpack(NULL, uniqd__result__pack(&sent, packed), packed);
    ck_assert_ptr_nonnull(received);
    expect_result(received, &results[_i]);
    uniqd__result__free_unpacked(received, NULL);

    struct result_reply storage;
    struct frame frame;
    const size_t size = plain_result_write(&results[_i], 77, packed);
    for (size_t cut = 0; cut < size; cut++)
        ck_assert_int_eq(plain_result_read(packed, cut, &storage, &frame, NULL), UNIQD_E_PROTOCOL);
    ck_assert_int_eq(plain_result_read(packed, size + 3, &storage, &frame, NULL), UNIQD_OK);
    ck_assert(storage.reply.id == 77 && frame.payload == packed + size && frame.payload_size == 3);
    expect_result(storage.reply.result, &results[_i]);
}
END_TEST

START_TEST(a_refusal_names_its_cause) {
    const struct job_row *row = &invalid[_i];
    uniqd_error err = {""};
    const uniqd_status got = job_validate(&row->job, &err);
    ck_assert_msg(got == row->want && strstr(err.message, row->mentions), "%s: status %d, \"%s\"",
                  row->name, got, err.message);
}
END_TEST

START_TEST(only_in_place_may_overlap) {
    const uniqd_job *job = &overlaps[_i].job;
    const uniqd_status want = overlaps[_i].allowed ? UNIQD_OK : UNIQD_E_INVALID;
    ck_assert_msg(job_check_overlap(job, job_roles(job), NULL) == want, "%s", overlaps[_i].name);
    ck_assert_msg(job_is_in_place(job) == overlaps[_i].in_place, "%s", overlaps[_i].name);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("job");
    TCase *tcase = test_case(suite, "job");
    test_add_rows(tcase, a_valid_job_survives_its_message, valid);
    tcase_add_test(tcase, a_job_at_every_limit_survives_and_fits_a_frame);
    tcase_add_test(tcase, children_survive_in_messages_that_fit_a_frame);
    tcase_add_test(tcase, a_nul_does_not_cut_an_expression_short);
    test_add_rows(tcase, a_result_survives_its_message, results);
    test_add_rows(tcase, a_refusal_names_its_cause, invalid);
    test_add_rows(tcase, only_in_place_may_overlap, overlaps);
    return suite;
}
