/* The latest short messages to one receiver, kept packed.
 *
 * A message that differs from one of them only in 64-bit numbers of fixed width is not packed
 * again: its numbers are put in a copy of the earlier one's bytes. recent.h is the same for
 * reading.
 */
#pragma once

#include "proto/wire/frame.h"

enum {
    STENCILS = 4,
    STENCIL_MAX_HEAD = 256,
    STENCIL_MAX_PARTS = 10,
    STENCIL_MAX_HOLES = 32,
    STENCIL_MAX_STRUCTS = 1024,
};

struct stencil {
    size_t head_size; /* 0 if there is none */
    /* The message and its submessages, each after the one that points to it. */
    struct stencil_part {
        uint16_t size, hole_count;
    } parts[STENCIL_MAX_PARTS];
    /* The members that may differ: numbers, and with no place in the head, those pointers. */
    struct stencil_hole {
        uint16_t in_part, in_head;
    } holes[STENCIL_MAX_HOLES];
    uint8_t head[STENCIL_MAX_HEAD];
    uint8_t structs[STENCIL_MAX_STRUCTS];
};

/* It starts zeroed. */
struct stencils {
    unsigned packed_count; /* each takes the place of the oldest */
    struct stencil all[STENCILS];
};

/* Like frame_write_head(), for messages of one type; to has room for FRAME_MAX_HEAD. One with a
 * text or a list is packed every time. */
size_t stencils_write_head(struct stencils *stencils, const ProtobufCMessage *message, uint8_t *to);
