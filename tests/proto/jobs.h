/* Short ways to write jobs in tables. */
#pragma once

#include "proto/model/rules.h"
#include "proto/util/base.h"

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

static const uniqd_field point_fields[] = {{"x", UNIQD_F32, 1, 0}, {NULL, UNIQD_I16, 5, 2}};
static const uniqd_record point = {12, COUNT_OF(point_fields), point_fields};
static const uniqd_record opaque = {.size = 3};
static const uniqd_scalar parameters[] = {
    {UNIQD_SIGNED, {.i = -1}}, {UNIQD_UNSIGNED, {.u = UINT64_MAX}}, {UNIQD_REAL, {.f = 0.1}}, {0}};
