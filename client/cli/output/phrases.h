/* What the summaries for a person share. Each prints to standard output. */
#pragma once

#include "client/cli/output/invocation.h"
#include "client/cli/output/statistics.h"

/* printf() that escapes control characters, as its arguments may come from a file. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What isnan() is true of. */
const char *nan_name(const struct invocation *call);

/* "are non-zero", "equals 7" */
void put_predicate(const struct invocation *call, bool singular);

/* 3 of 68 (4.41%); gives whether the verb is to be singular. */
bool put_share(uint64_t part, uint64_t whole);

void put_min_count(const struct cli_args *args);

/* Ends the first sentence, with where the job ran. */
void end_sentence(const struct invocation *call);

/* They cover the pairs within the tolerance too, so there may be some where nothing differs. */
void summarize_statistics(const struct invocation *call, enum measures measures,
                          const uniqd_result *result);
