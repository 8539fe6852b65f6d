/* A random sample of the keys, and what its repeats say of the rest.
 *
 * It draws about the square root of the length, up to a limit. Two draws then meet once or so for
 * each time that a key occurs, on average. */
#pragma once

#include "kernels/distinct/state.h"

/* Sets the forecast for keys of one word, unless the input is short or not accessible. */
uniqd_status take_sample(const struct step_context *ctx);
