#include "tests/bench/expression.h"

#include <stdio.h>

#include "proto/util/base.h"
#include "tests/bench/calls.h"

enum { TERMS = 8, LARGE_LITERAL = 100000, LITERAL_COUNT = 1000000 };

/* Starts from the clock, since a daemon that was given by address remembers earlier runs. */
static unsigned next_serial(void) {
    static unsigned serial;
    if (!serial) serial = (unsigned)now_us();
    return serial++;
}

/* What is new goes in a clause that holds for all our data. */
void expression_write(int divisor, enum text_variation variation, char text[EXPRESSION_BYTES]) {
    static const char operators[] = {'+', '-', '|', '^'};
    int used = snprintf(text, EXPRESSION_BYTES, "x %% %d == 0 && x > %d", divisor, MULTIPLES_ABOVE);
    if (variation == SAME_TEXT) return;
    const unsigned serial = next_serial();
    used += snprintf(text + used, EXPRESSION_BYTES - used, " && x * 3");
    for (unsigned term = 0, digits = serial; variation == NEW_SHAPE && term < TERMS; term++) {
        used += snprintf(text + used, EXPRESSION_BYTES - used, " + (x %c %u)",
                         operators[digits % sizeof operators], term + 1);
        digits /= sizeof operators;
    }
    snprintf(text + used, EXPRESSION_BYTES - used, " != %u",
             LARGE_LITERAL + serial % LITERAL_COUNT);
}
