/* A number that a test can change while the daemon runs. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* From the file that this environment variable names; 0 if there is none. */
static inline unsigned long simulated_number(const char *variable) {
    const char *path = getenv(variable);
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) return 0;
    char text[32];
    const unsigned long number = fgets(text, sizeof text, file) ? strtoul(text, NULL, 10) : 0;
    fclose(file);
    return number;
}
