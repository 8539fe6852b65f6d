#include "tests/bench/timing.h"

#include <stdlib.h>
#include <time.h>

#include "proto/error.h"

/* Warming up outlasts the GPU's switch between the daemon's context and ours. */
enum { WARM_UP_US = 10000, BLOCK_US = 30000, SLOW_BLOCK_US = 200000 };

volatile sig_atomic_t interrupted;

static double microseconds_since(const struct timespec *start) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - start->tv_sec) * 1e6 +
           (double)(now.tv_nsec - start->tv_nsec) / 1e3;
}

uniqd_status time_once(const struct experiment *experiment, bool first, double *us,
                       uniqd_error *err) {
    if (interrupted) return error_set(err, UNIQD_E_CANCELLED, "interrupted");
    if (experiment->reset && (first || experiment->reset_every_step))
        TRY(experiment->reset(experiment->context, err));
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    TRY(experiment->step(experiment->context, err));
    *us = experiment->own_us ? *experiment->own_us : microseconds_since(&start);
    return UNIQD_OK;
}

/* The first step may load a kernel or pin memory, so it does not count as warming up. */
static uniqd_status warm_up(const struct experiment *experiment, unsigned most_steps,
                            uniqd_error *err) {
    double us, spent = 0;
    TRY(time_once(experiment, true, &us, err));
    for (unsigned steps = 1; steps < most_steps && spent < WARM_UP_US; steps++) {
        TRY(time_once(experiment, false, &us, err));
        spent += us;
    }
    return UNIQD_OK;
}

static bool has_enough(unsigned count, double spent_us) {
    return count == MAX_REPETITIONS || (count >= 9 && spent_us > BLOCK_US) ||
           (count >= 3 && spent_us > SLOW_BLOCK_US);
}

static int compare_times(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction) {
    qsort(values, count, sizeof *values, compare_times);
    const double place = fraction * (double)(count - 1);
    const size_t below = (size_t)place, above = below + (below + 1 < count);
    return values[below] + (values[above] - values[below]) * (place - (double)below);
}

uniqd_status time_median(const struct experiment *experiment, unsigned repetitions, double *us,
                         uniqd_error *err) {
    TRY(warm_up(experiment, repetitions ? repetitions : MAX_REPETITIONS, err));
    double times[MAX_REPETITIONS], spent = 0;
    unsigned count = 0;
    do {
        TRY(time_once(experiment, count == 0, &times[count], err));
        spent += times[count++];
    } while (repetitions ? count < repetitions : !has_enough(count, spent));
    *us = quantile(times, count, 0.5);
    return UNIQD_OK;
}
