/* An array as a file holds it, and its rearrangement into what the library can scan. */
#pragma once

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
    uniqd_type type;
    struct shape shape;
    uint64_t length;
    enum order order;
    bool big_endian;
    const char *data; /* within memory */
    struct region memory;
};

bool shapes_match(const struct shape *a, const struct shape *b);

/* The coordinates of a flat index, in the place of axis lengths. */
struct shape shape_locate(const struct shape *shape, enum order order, uint64_t index);

/* Leaves the elements aligned, in the machine's byte order and flattened in that order. It copies
 * them only if they are not so already. */
uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err);

/* Whether flattening it in that order moves no element. */
bool array_lies_in(const struct array *array, enum order order);

/* Of an array that has been arranged. */
uniqd_array array_view(const struct array *array);
