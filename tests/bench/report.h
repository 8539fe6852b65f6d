/* Prints rows as they end: a table for people, or a line of JSON each. */
#pragma once

#include "tests/bench/measure.h"

enum verdict {
    TARGET_MET,
    TARGET_MISSED,
    ANSWER_WRONG,
    ROW_FAILED,
    NO_PEER,
    NO_TARGET,
    VERDICT_COUNT
};

struct report {
    bool json;
    int name_width;
    unsigned tally[VERDICT_COUNT];
};

void report_heading(const struct report *report, const struct rig *rig);

/* failure is NULL for a row that was measured to its end. */
void report_row(struct report *report, const struct row *row, const struct measurement *measurement,
                const uniqd_error *failure);

/* What a study's row found. */
struct finding {
    struct {
        const char *name;
        double value;
    } figures[12];
    size_t figure_count;
    uniqd_place ran_on; /* where auto chose, or 0 */
    enum verdict verdict;
    uniqd_error wrong; /* empty unless an answer was */
};

void finding_add(struct finding *finding, const char *name, double value);

/* card may be NULL. */
void report_study_heading(const struct report *report, const char *study,
                          const uniqd_device_report *card, uint64_t seed);
void report_finding(struct report *report, const char *name, const struct finding *finding,
                    const uniqd_error *failure);

void report_summary(const struct report *report, const struct rig *rig);
