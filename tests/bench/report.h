/* Prints rows as they end: a table for people, or a line of JSON each. */
#pragma once

#include "tests/bench/measure.h"

enum verdict { TARGET_MET, TARGET_MISSED, ANSWER_WRONG, ROW_FAILED, NO_PEER, VERDICT_COUNT };

struct report {
    bool json;
    int name_width;
    unsigned tally[VERDICT_COUNT];
};

void report_heading(const struct report *report, const struct rig *rig);

/* failure is NULL for a row that was measured to its end. */
void report_row(struct report *report, const struct row *row, const struct measurement *measurement,
                const uniqd_error *failure);

void report_summary(const struct report *report, const struct rig *rig);
