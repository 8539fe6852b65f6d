/* A column while its cells arrive. They are stored by a plan, and surveyed for a better one. */
#pragma once

#include "client/cli/table/column.h"
#include "client/cli/table/evidence.h"
#include "client/cli/table/spill.h"

struct filling {
    unsigned index; /* in the table */
    struct plan asked, plan;
    unsigned element_bytes;
    uint64_t highest, most_below_zero; /* in an integer type */
    uint64_t length;
    struct spill elements;
    struct dictionary *dictionary;
    struct evidence evidence;
};

/* Takes up the plan that the evidence so far calls for, and forgets the cells. */
uniqd_status filling_restart(struct filling *filling, uniqd_error *err);
uniqd_status filling_add(struct filling *filling, struct cell cell, uint64_t line,
                         uniqd_error *err);

/* Whether the cells call for the plan by which they were stored. */
bool filling_is_settled(const struct filling *filling);
uniqd_status filling_finish(struct filling *filling, char separator, struct column *out,
                            uniqd_error *err);

void filling_release(struct filling *filling);
