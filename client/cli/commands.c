#include "client/cli/commands.h"

#include "client/cli/inspect.h"
#include "client/cli/jobs.h"
#include "client/cli/sentences.h"

#define TESTS_ELEMENTS (WITH(VALUE) | WITH(WHERE) | WITH(NANS) | WITH(ORDER))
#define COMPARES_ELEMENTS (WITH(NANS) | WITH(BITWISE) | WITH(ORDER))
#define LISTS_VALUES (WITH(COUNT) | WITH(LIMIT) | WITH(OUTPUT))

const struct command commands[] = {
    {
        .name = "count",
        .summary = "count the elements that match",
        .input_count = 1,
        .options = TESTS_ELEMENTS,
        .run = run_count,
        .tell = tell_count,
        .details = "With neither --value nor --where, the non-zero elements match.",
        .examples = {"labels.npy --value 2", "ndvi.npy --where 'x > 0.75'", "loss.npy --value nan"},
    },
    {
        .name = "find",
        .summary = "find the first element that matches",
        .input_count = 1,
        .options = TESTS_ELEMENTS,
        .run = run_find,
        .tell = tell_find,
        .details = "With neither --value nor --where, the non-zero elements match.\n"
                   "The exit status is 1 if none does.",
        .examples = {"loss.npy --value nan", "depth.npy --where 'x < 0' --order F"},
    },
    {
        .name = "equal",
        .summary = "say whether two arrays are equal, or where they first differ",
        .input_count = 2,
        .options = COMPARES_ELEMENTS,
        .run = run_equal,
        .tell = tell_equal,
        .details = "Arrays of different shapes are not equal. NaNs are equal by default, so that\n"
                   "a file equals its copy. The exit status is 1 if the arrays differ.",
        .examples = {"golden.npy today.npy", "golden.npy - --bitwise < today.npy"},
    },
    {
        .name = "adjacent-find",
        .summary = "find the first element that is the same as the next",
        .input_count = 1,
        .options = COMPARES_ELEMENTS,
        .run = run_adjacent_find,
        .tell = tell_adjacent_find,
        .details = "NaNs are unequal by default. The exit status is 1 if there is no such pair.",
        .examples = {"sensor.npy --nans equal"},
    },
    {
        .name = "unique",
        .summary = "keep the first element of each run of equal neighbours",
        .input_count = 1,
        .options = COMPARES_ELEMENTS | LISTS_VALUES,
        .run = run_unique,
        .tell = tell_unique,
        .details = "Like uniq(1), it does not sort: a value that comes back starts a new run.\n"
                   "NaNs are unequal by default.",
        .examples = {"labels.npy -o runs.npy --on gpu", "labels.npy --count",
                     "labels.npy --limit 5 --json"},
    },
    {
        .name = "info",
        .summary = "show an array's type, shape and layout",
        .input_count = 1,
        .offline = true,
        .keyed = true,
        .run = run_info,
        .tell = tell_info,
        .details = "It checks that the file is whole, and needs no daemon.",
        .examples = {"labels.npy"},
    },
    {
        .name = "status",
        .summary = "show the daemon, its devices and its load",
        .keyed = true,
        .run = run_status,
        .tell = tell_status,
        .details = "With no daemon it describes the back end embedded in uniqctl.",
        .examples = {"--json"},
    },
    {
        .name = "ping",
        .summary = "time one round trip to the daemon",
        .keyed = true,
        .run = run_ping,
        .tell = tell_ping,
        .details = "The exit status is 2 if no daemon answers.",
        .examples = {"--address unix:///run/uniqd/uniqd.sock"},
    },
    {0},
};
