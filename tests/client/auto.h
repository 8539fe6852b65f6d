/* What the tests of the place auto share. */
#pragma once

#include "tests/client/fixture.h"

enum { MANY_REPEATS = 32 };

#define HEAVY "(x*x + 1) % (x | 3) + (x*x + 2) % (x | 5) + (x*x + 3) % (x | 7) + x % 9 + x % 11 < 0"
/* The same shape for any digit but 0 and 1, which are folded. */
#define HEAVIER(digit) "x % 4 + x * " #digit " == 1 || " HEAVY

/* This process keeps one core, so that the daemon can win. */
struct client_fixture auto_fixture(int transport, enum test_gpus gpus, const char *threads);

uniqd_job count_where(uniqd_array input, const char *text);
uniqd_result run(uniqd_client *client, uniqd_job job);

/* Repeats a job until it runs in that place, with the same count each time. Gives its first place.
 */
uniqd_place run_until_placed(uniqd_client *client, uniqd_job job, uniqd_place wanted);
