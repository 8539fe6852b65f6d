/* Text made safe for a terminal or for JSON, and numbers and names as people read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <uniqd/types.h>

/* Returned by value, so that a call can stand among printf()'s arguments. */
struct short_text {
    char text[96];
};

/* Call once, before any thread starts. */
void text_init(void);

/* Writes control characters and bytes that are not UTF-8 as \xNN. */
void text_put(FILE *to, const char *text);
void text_put_json(FILE *to, const char *text);
/* The same for text that may hold a NUL. */
void text_put_span(FILE *to, const char *text, const char *end);
void text_put_json_span(FILE *to, const char *text, const char *end);

/* The columns that it takes on a terminal, once it has been made safe. */
int text_width(const char *text);

bool text_ends_with(const char *text, const char *ending); /* in either case */

/* One or more, and nothing else. */
bool text_is_digits(const char *text);

/* Long text loses its start, which in a path says least. */
struct short_text text_shortened(const char *text);
/* 1,234,567 */
struct short_text text_grouped(uint64_t number);
/* 1 run; 4,699 runs */
struct short_text text_counted(uint64_t number, const char *noun);
/* 1.5 GiB */
struct short_text text_bytes(uint64_t bytes);

/* "Did you mean": the nearest name so far to a mistyped word; NULL if none is near. */
struct suggestion {
    const char *typed, *nearest;
    size_t distance;
};

void suggestion_consider(struct suggestion *guess, const char *name);

/* Refuses the typed word as none of count members or fields, and suggests the nearest if any. */
uniqd_status suggestion_refuse(const struct suggestion *suggestion, const char *noun,
                               unsigned count, uniqd_error *err);

/* Returns status. If that is a failure, it puts "name: " before the message. */
uniqd_status prefix_error(const char *name, uniqd_status status, uniqd_error *err);
