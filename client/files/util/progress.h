/* Reporting how far long work has come, to a program that shows it. */
#pragma once

#include <stdint.h>

/* Names the next phase, such as "reading" and a file. total is 0 if unknown. */
void progress_begin(const char *doing, const char *name, uint64_t total);
/* From any thread. */
void progress_add(uint64_t done);

struct progress_observer {
    void (*begin)(const char *doing, const char *name, uint64_t total);
    void (*add)(uint64_t done);
};

/* Call it before any work starts. Without an observer, reports go nowhere. */
void progress_observe(const struct progress_observer *observer);
