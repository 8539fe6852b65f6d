/* Runs the chosen rows in a process that is replaced if a row hangs it, kills it or loses its
 * daemon. */
#pragma once

#include "tests/bench/report.h"
#include "tests/bench/scenario_list.h"

/* The scenarios go first, since they fork, and time a GPU that has no context of ours. */
struct row_selection {
    struct scenario_row scenario_rows[MAX_SCENARIO_ROWS];
    size_t scenario_row_count;
    struct bench_row rows[MAX_ROWS];
    size_t row_count;
};

static inline size_t selection_length(const struct row_selection *selection) {
    return selection->scenario_row_count + selection->row_count;
}

const char *selection_name(const struct row_selection *selection, size_t index);

/* A row's own failure goes in the report, and is none of the run's. */
uniqd_status run_selection(const struct row_selection *selection, const struct settings *settings,
                           struct report *report, uniqd_error *err);
