/* The text of the expression that counts multiples, in spellings that all have one answer. */
#pragma once

enum text_variation {
    SAME_TEXT,
    NEW_LITERAL, /* a shape that the daemon knows, with a number that it has not seen */
    NEW_SHAPE,   /* one that it has to compile */
};

enum { EXPRESSION_BYTES = 160 };

void expression_write(int divisor, enum text_variation variation, char text[EXPRESSION_BYTES]);
