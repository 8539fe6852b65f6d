/* Finds where a program repeats itself, as it does over a long array field or list. Written out in
 * full, those would take NVRTC many seconds. */
#pragma once

#include "kernels/expr/code.h"

/* Rounds of `period` instructions, alike but for places that advance evenly. The last instruction
 * of a round joins a truth to the value just before the round, and no other value outlives it. */
struct loop {
    uint32_t start, period, rounds;
};

/* The loop that starts at that instruction; it has no rounds if none does. */
struct loop loop_at(const struct program *program, uint32_t start);

/* How far the place of an instruction in the first round moves in each round. */
int loop_advance(const struct program *program, struct loop loop, uint32_t at);
