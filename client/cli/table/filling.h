/* A column while its cells arrive. They are stored by a plan, and surveyed for a better one. */
#pragma once

#include "client/cli/table/column.h"
#include "client/cli/table/evidence.h"
#include "client/cli/table/spill.h"

struct filling {
    unsigned index; /* in the table */
    struct plan asked, plan;
    unsigned element_bytes;
    uint64_t largest[2]; /* an integer type's magnitudes above zero and below it */
    bool is_done;        /* further passes leave it alone */
    struct spill elements;
    struct dictionary *dictionary;
    struct evidence evidence;
};

/* Forgets the cells so far. */
uniqd_status filling_restart(struct filling *filling, struct plan plan, uniqd_error *err);
uniqd_status filling_add(struct filling *filling, struct cell cell, uint64_t line,
                         uniqd_error *err);

/* Adds what another, all in memory, stored by the same plan. Its lines count from first_line. */
uniqd_status filling_append(struct filling *filling, const struct filling *part,
                            uint64_t first_line, uniqd_error *err);

/* Whether the cells call for the plan by which they were stored. */
bool filling_is_settled(const struct filling *filling);
uniqd_status filling_finish(struct filling *filling, char separator, struct column *out,
                            uniqd_error *err);

void filling_release(struct filling *filling);
