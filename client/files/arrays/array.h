/* An array as a file or the daemon holds it. */
#pragma once

#include <uniqd.h>

#include "client/files/arrays/layout.h"
#include "client/files/util/cell.h"
#include "client/files/util/memory.h"
#include "client/files/util/text.h"

enum { MAX_AXES = 64 }; /* as in NumPy 2 */

/* Which index runs fastest: the last in C, the first in Fortran. */
enum order { ORDER_C, ORDER_F };

struct array_shape {
    unsigned rank;
    uint64_t axes[MAX_AXES];
};

/* Elements that lie by themselves. Those of a field that is an array are a stride apart. */
struct array_part {
    uniqd_array view;      /* UNIQD_NO_TYPE if there is no such part */
    struct mapping memory; /* zeroed if the elements are borrowed, or the daemon's */
};

/* One field of every element. */
struct array_column {
    struct array_part values;  /* of text, its bytes as u8 */
    struct array_part offsets; /* of text: length + 1 integers of 32 or 64 bits, which rise */
    struct array_part missing; /* bool, if any value may be missing */
};

struct array {
    struct short_text name; /* for messages */
    struct layout layout;
    struct array_shape shape;
    uint64_t length;
    enum order order;
    uint64_t stride;  /* bytes from one stored element to the next */
    const char *data; /* within memory, or within its container's */
    struct mapping memory;

    /* In place of data and stride; see columns.h. */
    struct array_column *columns;
    unsigned column_count;
    uniqd_array zip; /* the library's form, from array_describe() */

    /* In place of data, for one that the daemon keeps. Its container owns the reference. */
    struct {
        uniqd_client *client;
        const uniqd_reference *reference;
        uint64_t offset;
    } named;
};

/* An array to write to a file, under its name there. */
struct saved {
    const char *name;
    struct array *array;
};

/* The elements along the axes from first up to end. It saturates. */
uint64_t shape_length(const struct array_shape *shape, unsigned first, unsigned end);

/* (3, 4) */
struct short_text shape_text(const struct array_shape *shape);

bool shapes_match(const struct array_shape *a, const struct array_shape *b);

/* 0 for the axis whose index runs fastest. */
unsigned shape_nth_fastest(const struct array_shape *shape, enum order order, unsigned n);

/* The coordinates of a flat index, in the place of axis lengths. */
struct array_shape shape_locate(const struct array_shape *shape, enum order order, uint64_t index);

/* Sets the length and stride that its shape and layout give, or refuses one that is too large. */
uniqd_status array_measure(struct array *array, uniqd_error *err);

/* The size of its elements when packed. */
uint64_t array_data_bytes(const struct array *array);

/* Narrows it to fields, as in "a,b", or to a column of a 2-D array, as in "3". */
uniqd_status array_pick(struct array *array, const char *selector, uniqd_error *err);

/* Prepares array_view(), or says with the array's name why no job can use it. */
uniqd_status array_describe(struct array *array, uniqd_error *err);

/* Allocates zeroed, packed elements for an array that has a layout and a length. */
uniqd_status array_reserve(struct array *array, uniqd_error *err);

/* Another array over the same elements, which are in the machine's byte order. The caller ends it
 * with array_release(), also after a failure. */
uniqd_status array_borrow(const struct array *array, struct array *out, uniqd_error *err);

/* Moves the start of a packed one. */
void array_skip(struct array *array, uint64_t bytes);

/* Whether the daemon has the elements. */
bool array_is_named(const struct array *array);

/* memory_check_file() for all of it. */
uniqd_status array_check_file(const struct array *array, uniqd_error *err);

/* Whether flattening it in that order moves no element. */
bool array_lies_in(const struct array *array, enum order order);

/* The library's view of it, after array_arrange(). */
uniqd_array array_view(const struct array *array);
/* An element of one that holds integers of 32 or 64 bits, none of them negative. */
uint64_t array_number(const struct array *array, uint64_t index);

/* Of the field with that index. */
static inline struct array_column *array_column(const struct array *array, unsigned field) {
    return &array->columns[array->layout.fields[field].column];
}

/* The bytes of a field of one element, in an arranged array in this process. They start at NULL if
 * a mask says that it is missing. */
struct cell array_value(const struct array *array, unsigned field, uint64_t index);
struct cell column_text(const struct array_column *column, uint64_t index);

/* Zeroed elements, each an array of so many items, or with 0 one value. */
uniqd_status part_reserve(uniqd_type type, uint32_t items, uint64_t length, struct array_part *out,
                          uniqd_error *err);
uint64_t part_stride(const struct array_part *part);
const char *part_at(const struct array_part *part, uint64_t index);
/* Of offsets. */
uint64_t part_number(const struct array_part *part, uint64_t index);

/* Each accepts a zeroed one. */
void array_column_release(struct array_column *column);
void array_release(struct array *array);
