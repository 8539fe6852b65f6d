/* Runs the chosen rows in a process that is replaced if a row hangs it, kills it or loses its
 * daemon. */
#pragma once

#include "tests/bench/report.h"
#include "tests/bench/study.h"

/* The studies go first, since they fork, and time a card that has no context of ours. */
struct agenda {
    struct study_row study_rows[MAX_STUDY_ROWS];
    size_t study_row_count;
    struct row rows[MAX_ROWS];
    size_t row_count;
};

static inline size_t agenda_length(const struct agenda *agenda) {
    return agenda->study_row_count + agenda->row_count;
}

const char *agenda_name(const struct agenda *agenda, size_t index);

/* A row's own failure goes in the report, and is none of the run's. */
uniqd_status run_agenda(const struct agenda *agenda, const struct settings *settings,
                        struct report *report, uniqd_error *err);
