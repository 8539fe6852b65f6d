/* An array as a file holds it, and its rearrangement into what the library can scan. */
#pragma once

#include "client/cli/arrays/layout.h"
#include "client/cli/memory.h"
#include "client/cli/text.h"

enum { MAX_AXES = 64 }; /* as in NumPy 2 */

/* Which index runs fastest: the last in C, the first in Fortran. */
enum order { ORDER_C, ORDER_F };

struct shape {
    unsigned rank;
    uint64_t axes[MAX_AXES];
};

struct array {
    struct phrase name; /* for messages */
    struct layout layout;
    struct shape shape;
    uint64_t length;
    enum order order;
    uint64_t stride;  /* bytes from one stored element to the next */
    const char *data; /* within memory */
    struct region memory;
};

/* The elements along the axes from first up to end. It saturates. */
uint64_t shape_length(const struct shape *shape, unsigned first, unsigned end);

bool shapes_match(const struct shape *a, const struct shape *b);

/* The coordinates of a flat index, in the place of axis lengths. */
struct shape shape_locate(const struct shape *shape, enum order order, uint64_t index);

/* Leaves the elements aligned, in the machine's byte order and flattened in that order. It copies
 * them only if they are not so already. */
uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err);

/* Leaves out the fields that were not picked, so that the elements can be saved. */
uniqd_status array_compact(struct array *array, uniqd_error *err);

/* Whether flattening it in that order moves no element. */
bool array_lies_in(const struct array *array, enum order order);

/* Of an array that has been arranged. */
uniqd_array array_view(const struct array *array);
/* An element of one that holds integers of 32 or 64 bits, none of them negative. */
uint64_t array_number(const struct array *array, uint64_t index);

/* Accepts a zeroed array. */
void array_release(struct array *array);
