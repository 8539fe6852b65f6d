#include "client/cli/commands/commands.h"

#include "client/cli/commands/inspect.h"
#include "client/cli/commands/jobs.h"
#include "client/cli/commands/members.h"
#include "client/cli/commands/named_arrays.h"
#include "client/cli/commands/pairs.h"
#include "client/cli/commands/server.h"
#include "client/cli/commands/token.h"
#include "client/cli/output/summary.h"
#include "client/cli/output/summary_daemon.h"
#include "client/cli/output/summary_members.h"

#define JOB_OPTIONS                                                                                \
    (READING_OPTIONS | WITH(ROWS) | WITH(OFFSETS) | WITH(ORDER) | WITH(LIMIT) | WITH(OUTPUT))
#define EQUALITY_OPTIONS (JOB_OPTIONS | WITH(NANS) | WITH(BITWISE))
#define PREDICATE_OPTIONS (EQUALITY_OPTIONS | WITH(VALUE) | WITH(WHERE) | WITH(IN) | WITH(NOT_IN))
#define COMPARISON_OPTIONS                                                                         \
    (EQUALITY_OPTIONS | WITH(SAME) | WITH(RTOL) | WITH(ATOL) | PAIRING_OPTIONS | MEMBER_OPTIONS)
#define COMPARISON_KEYS "name rel_l2 count max_abs max_rel mean_abs rmse cosine max_ulps nans"
#define GROUP_OPTIONS (WITH(COUNT) | WITH(COUNTS) | WITH(FIRST) | WITH(INVERSE) | WITH(TOP))

const struct command commands[] = {
    {
        .name = "count",
        .summary = "count the elements that match",
        .input_count = 1,
        .options = PREDICATE_OPTIONS | MEMBER_OPTIONS,
        .run = run_count,
        .summarize = summarize_count,
        .run_members = count_members,
        .summarize_members = summarize_member_counts,
        .sort_keys = "name count length percent",
        .details = "Without --value, --where, --in or --not-in, the non-zero elements match, or\n"
                   "non-empty text. --where 'isnull(x)' matches missing values.\n"
                   "A container is answered for member by member.",
        .examples = {"labels.npy --value 2", "model.safetensors --where 'isnan(x)'",
                     "geoid.gtx --dtype '>f4' --offset 40 --value 0", "masks.npy --rows=1"},
    },
    {
        .name = "find",
        .summary = "find the first element that matches",
        .input_count = 1,
        .options = PREDICATE_OPTIONS,
        .run = run_find,
        .summarize = summarize_find,
        .details = "Without --value, --where, --in or --not-in, the non-zero elements match.\n"
                   "The exit status is 1 if none does.",
        .examples = {"loss.npy --value nan", "depth.npy --where 'x < 0' --order F",
                     "weather.csv:origin --value JFK", "tokens.npy --not-in @vocabulary"},
    },
    {
        .name = "select",
        .summary = "keep the elements that match",
        .input_count = 1,
        .options = PREDICATE_OPTIONS | WITH(COUNT) | WITH(FIRST) | WITH(CARRY),
        .run = run_select,
        .summarize = summarize_count,
        .details = "Without --value, --where, --in or --not-in, the non-zero elements match.",
        .examples = {"ndvi.npy --where '0.2 < x <= 0.75' -o kept.npy",
                     "prices.npy --where 'x.close > x.open' --indices",
                     "labels.npy --value 2 --carry ndvi.npy -o forest.npz",
                     "trips.csv:from,to --in closed.csv:from,to --indices"},
    },
    {
        .name = "isin",
        .summary = "say for each element of A whether it is in B",
        .input_count = 2,
        .lists_mask = true,
        .options = (EQUALITY_OPTIONS & ~(WITH(ROWS) | WITH(OFFSETS))) | WITH(INVERT) | WITH(COUNT),
        .run = run_isin,
        .summarize = summarize_count,
        .details = "This is NumPy's isin, flattened. B may have any shape, order and repeats.\n"
                   "Two types are compared by exact value. By default a NaN is in no set.",
        .examples = {"ids.npy banned.npy -o mask.npy", "orders.csv:user users.csv:id --invert"},
    },
    {
        .name = "equal",
        .summary = "say whether two arrays are equal, or where they first differ",
        .input_count = 2,
        .options = COMPARISON_OPTIONS,
        .run = run_equal,
        .summarize = summarize_equal,
        .run_members = compare_members,
        .summarize_members = summarize_member_differences,
        .sort_keys = COMPARISON_KEYS,
        .details = "Arrays of different shapes are not equal. NaNs are equal by default, so that\n"
                   "a file equals its copy. Containers are compared member by member.\n"
                   "The exit status is 1 if anything differs.",
        .examples = {"golden.npy today.npy", "golden.npy - --bitwise < today.npy",
                     "prices.npy:close prices.npy:open --atol 0.5"},
    },
    {
        .name = "diff",
        .summary = "count where two arrays differ, and measure the errors",
        .input_count = 2,
        .options = COMPARISON_OPTIONS | WITH(COUNT) | WITH(FIRST),
        .keyed = true,
        .run = run_diff,
        .summarize = summarize_diff,
        .run_members = compare_members,
        .summarize_members = summarize_member_differences,
        .sort_keys = COMPARISON_KEYS,
        .details =
            "B is the reference: a relative error is |a - b| / |b|. NaNs are equal by default.\n"
            "--indices, --limit and -o ask for the indices that differ. Two containers give a\n"
            "table of the members that differ; if it is cut, it keeps those that changed most,\n"
            "by rel_l2 = norm(a - b) / norm(b). Of a table, only the float columns have a\n"
            "tolerance. The exit status is 1 if anything differs.",
        .examples = {"today.npy golden.npy --rtol 1e-5 --atol 1e-8",
                     "tuned/ base/ --sort rel_l2 --exclude '*.bias'",
                     "bf16.safetensors @golden --ignore-types --rtol 0.004",
                     "a.npy b.npy --rows=1"},
    },
    {
        .name = "adjacent-find",
        .summary = "find the first element that is the same as the next",
        .input_count = 1,
        .options = EQUALITY_OPTIONS | WITH(SAME),
        .run = run_adjacent_find,
        .summarize = summarize_adjacent_find,
        .details = "NaNs are unequal by default. The exit status is 1 if there is no such pair.",
        .examples = {"sensor.npy --nans equal", "times.npy --same 'a > b'"},
    },
    {
        .name = "unique",
        .summary = "keep the first element of each run of equal neighbours",
        .input_count = 1,
        .options = EQUALITY_OPTIONS | GROUP_OPTIONS | WITH(SAME) | WITH(CARRY) | WITH(MIN_LENGTH),
        .run = run_unique,
        .summarize = summarize_unique,
        .details = "Like uniq(1), it does not sort: a value that comes back starts a new run.\n"
                   "NaNs are unequal by default.",
        .examples = {"labels.npy -o runs.npy --on gpu", "sensors.csv:power --top 3",
                     "keys.npy --carry values.npy --counts -o runs.npz"},
    },
    {
        .name = "distinct",
        .summary = "give each different value once",
        .input_count = 1,
        .options = EQUALITY_OPTIONS | GROUP_OPTIONS | WITH(MIN_COUNT) | WITH(UNSORTED) |
                   WITH(WHOLE_ROWS) | MEMBER_OPTIONS,
        .run = run_distinct,
        .summarize = summarize_distinct,
        .run_members = count_members,
        .summarize_members = summarize_member_values,
        .sort_keys = "name count length",
        .details =
            "This is NumPy's unique: the values ascend. NaNs are equal by default, and come\n"
            "after all but a missing value.\n"
            "Of a container it gives each member's number, or with --top, --counts, --first or\n"
            "--limit its values. --whole-rows gives the different rows: a table's, those along\n"
            "the last axis, or those of --rows=K or --offsets.",
        .examples = {"labels.npy --counts", "trips.csv:from,to --top 10",
                     "orders.csv --whole-rows --min-count 2 --counts -o duplicates.csv",
                     "images.npy --whole-rows --rows=1 --min-count 2 --first"},
    },
    {
        .name = "bincount",
        .summary = "count how often each integer from 0 occurs",
        .input_count = 1,
        .options = JOB_OPTIONS | WITH(MIN_BINS),
        .run = run_bincount,
        .summarize = summarize_bincount,
        .details =
            "This is NumPy's bincount, flattened: a count for each value up to the largest.\n"
            "All rows have the same bins, and -o saves them as rows by bins.",
        .examples = {"labels.npy", "experts.npy --rows --min-bins 64 -o load.npy"},
    },
    {
        .name = "info",
        .summary = "show an array's type, shape and fields, or a container's members",
        .input_count = 1,
        .options = READING_OPTIONS | WITH(LIMIT) | MEMBER_OPTIONS,
        .offline = true,
        .keyed = true,
        .run = run_info,
        .summarize = summarize_info,
        .run_members = list_members,
        .summarize_members = summarize_members,
        .sort_keys = "name count",
        .details = "It checks that the file is whole, and needs no daemon.",
        .examples = {"labels.npy", "model.safetensors.index.json", "weather.csv"},
    },
    {
        .name = "put",
        .summary = "store an array, or a whole container, in the daemon",
        .word = "NAME",
        .input_count = 1,
        .options = READING_OPTIONS | WITH(PUBLIC) | WITH(STRIP_PREFIX),
        .keyed = true,
        .run = run_put,
        .summarize = summarize_put,
        .run_members = run_put,
        .summarize_members = summarize_put,
        .details =
            "It replaces what had the name, whole or not at all, and is on the disk once the\n"
            "command ends. Any command can then read it as @NAME.",
        .examples = {"golden model.safetensors", "labels labels.npy --public"},
    },
    {
        .name = "get",
        .summary = "save a named array to a file",
        .word = "NAME",
        .reads_its_name = true,
        .options = WITH(OUTPUT),
        .keyed = true,
        .run = run_get,
        .summarize = summarize_get,
        .run_members = run_get,
        .summarize_members = summarize_get,
        .details = "NAME may be USER/NAME, and may end in :MEMBER. Several members need .npz,\n"
                   ".safetensors or .csv. Only .csv keeps missing values.",
        .examples = {"labels -o labels.npy", "golden -o golden.safetensors"},
    },
    {
        .name = "ls",
        .summary = "list the named arrays",
        .run = run_ls,
        .summarize = summarize_ls,
        .details = "It shows your own and public ones, with totals for the rest. Root sees all.",
        .examples = {"--json"},
    },
    {
        .name = "rm",
        .summary = "remove a named array",
        .word = "NAME",
        .run = run_rm,
        .summarize = summarize_rm,
        .details = "Jobs that are using it finish undisturbed. Root can remove USER/NAME.",
        .examples = {"golden"},
    },
    {
        .name = "ps",
        .summary = "list the daemon's jobs",
        .run = run_ps,
        .summarize = summarize_ps,
        .details = "It shows your own, with totals for the rest. Root sees all.",
        .examples = {"--json"},
    },
    {
        .name = "cancel",
        .summary = "cancel a job",
        .word = "ID",
        .run = run_cancel,
        .summarize = summarize_cancel,
        .details = "ID is from ps. It returns once the job has ended. Root can cancel anyone's.",
        .examples = {"42"},
    },
    {
        .name = "status",
        .summary = "show the daemon, its devices, and what users hold",
        .keyed = true,
        .run = run_status,
        .summarize = summarize_status,
        .details = "With no daemon it describes the back end embedded in uniqctl.",
        .examples = {"--json"},
    },
    {
        .name = "ping",
        .summary = "time one round trip to the daemon",
        .keyed = true,
        .run = run_ping,
        .summarize = summarize_ping,
        .details = "The exit status is 2 if no daemon answers.",
        .examples = {"--address unix:///run/uniqd/uniqd.sock"},
    },
    {
        .name = "metrics",
        .summary = "print the daemon's metrics for Prometheus",
        .always_summarizes = true,
        .run = run_metrics,
        .summarize = summarize_metrics,
        .details = "They are totals over all users, since the daemon started.",
        .examples = {"--address unix:///run/uniqd/uniqd.sock"},
    },
    {
        .name = "token",
        .summary = "let a user in by TCP, or no longer",
        .verbs = "add|revoke",
        .word = "USER",
        .run = run_token,
        .summarize = summarize_token,
        .details = "add prints a new token, this once. revoke ends all of the user's tokens, and\n"
                   "their connections. Both reload the daemon, and are for root or its own user.",
        .examples = {"add alice", "revoke alice"},
    },
    {0},
};
