/* uniqd-bench: times jobs through uniqd beside their peers and the memory floor. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/first_call.h"
#include "tests/bench/runner.h"
#include "tests/bench/scenario_newcomer.h"
#include "tests/bench/timing.h"

enum { EXIT_BAD_ROW = 1, EXIT_TROUBLE = 2 };

static const char usage[] =
    "Usage: uniqd-bench [OPTION]... [REGEX]\n"
    "Times the rows whose names match REGEX, such as '^gpu/unique/i(8|32)/', or else all.\n"
    "\n"
    "  --list            print the names and time nothing\n"
    "  --output FILE     also write a line of JSON for each row to FILE\n"
    "  --json            print those lines in place of the table\n"
    "  --bytes SIZE      the size of the large arrays (default 1GiB; on the CPU, 256MiB at most)\n"
    "  --seed N          make the data of an earlier run again\n"
    "  --repetitions N   time each side N times, or a step for N turns (default: about 10 ms)\n"
    "  --no-python       leave out the peers and the rows that need Python\n"
    "  --address URL     use the daemon at this unix:// address, and start none\n"
    "  --daemon PROGRAM  start this program (default: the uniqd beside uniqd-bench)\n"
    "\n"
    "The small/, pass/, newcomer/, auto/, share/, set/, fair/, training/, beside/, scale/ and\n"
    "stream/ rows measure the daemon as a server, and go first, with the text/, task/ and table/\n"
    "rows on whole tasks. The step/ rows time calls on the caller's device memory, between two of\n"
    "its kernels, and go last. The thrust/ rows time uniqd.hpp against Thrust in the same way.\n"
    "NumPy, pandas, PyTorch, CuPy, DuckDB, Polars and PyArrow are peers if $PYTHON, or else\n"
    "python3, can import them.\n"
    "Exit status: 1 if an answer was wrong or a row failed, 2 for other trouble, else 0.\n";

struct bench_options {
    struct settings settings;
    const char *filter, *output;
    bool help, list, json;
};

/* A whole number, which may end in K, M or G, or in KiB, MiB or GiB. */
static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *out) {
    static const char units[] = "KMG";
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (unit) end += strcmp(end + 1, "iB") == 0 ? 3 : 1;
    if (!isdigit((unsigned char)*text) || errno || *end || number > most >> shift) return false;
    *out = number << shift;
    return *out >= least;
}

static uniqd_status take_option(struct bench_options *options, int option_code, uniqd_error *err) {
    struct settings *settings = &options->settings;
    uint64_t number;
    switch (option_code) {
    case 'h': options->help = true; break;
    case 'l': options->list = true; break;
    case 'j': options->json = true; break;
    case 'o': options->output = optarg; break;
    case 'n': settings->no_python = true; break;
    case 'd': settings->daemon = optarg; break;
    case 'a':
        settings->address = optarg;
        if (after_prefix(optarg, "unix://")) break;
        return error_set(err, UNIQD_E_INVALID, "--address takes a daemon's unix:// address");
    case 'b':
        if (parse_number(optarg, 4 * KIB, 64 * GIB, &settings->large_bytes)) break;
        return error_set(err, UNIQD_E_INVALID, "--bytes takes a size from 4KiB to 64GiB");
    case 's':
        if (parse_number(optarg, 0, UINT64_MAX, &settings->seed)) break;
        return error_set(err, UNIQD_E_INVALID, "--seed takes a whole number");
    case 'r':
        if (!parse_number(optarg, 1, MAX_REPETITIONS, &number))
            return error_set(err, UNIQD_E_INVALID, "--repetitions takes a number from 1 to %d",
                             MAX_REPETITIONS);
        settings->repetitions = (unsigned)number;
        break;
    default: return error_set(err, UNIQD_E_INVALID, "see --help");
    }
    return UNIQD_OK;
}

static uniqd_status parse_options(int argc, char **argv, struct bench_options *out,
                                  uniqd_error *err) {
    static const struct option known[] = {
        {"help", no_argument, .val = 'h'},
        {"list", no_argument, .val = 'l'},
        {"json", no_argument, .val = 'j'},
        {"no-python", no_argument, .val = 'n'},
        {"output", required_argument, .val = 'o'},
        {"daemon", required_argument, .val = 'd'},
        {"address", required_argument, .val = 'a'},
        {"bytes", required_argument, .val = 'b'},
        {"seed", required_argument, .val = 's'},
        {"repetitions", required_argument, .val = 'r'},
        {0},
    };
    uint32_t seed;
    if (getentropy(&seed, sizeof seed) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot draw a seed");
    *out = (struct bench_options){.settings = {.large_bytes = GIB, .seed = seed}};
    for (int option_code; (option_code = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        TRY(take_option(out, option_code, err));
    if (argc - optind > 1) return error_set(err, UNIQD_E_INVALID, "give one REGEX; join more by |");
    out->filter = optind < argc ? argv[optind] : "";
    return UNIQD_OK;
}

static void keep_matches(const regex_t *filter, struct row_selection *selection) {
    size_t kept = 0;
    for (size_t i = 0; i < selection->scenario_row_count; i++)
        if (regexec(filter, selection->scenario_rows[i].name, 0, NULL, 0) == 0)
            selection->scenario_rows[kept++] = selection->scenario_rows[i];
    selection->scenario_row_count = kept;
    kept = 0;
    for (size_t i = 0; i < selection->row_count; i++)
        if (regexec(filter, selection->rows[i].name, 0, NULL, 0) == 0)
            selection->rows[kept++] = selection->rows[i];
    selection->row_count = kept;
}

static uniqd_status select_rows(const struct bench_options *options,
                                struct row_selection *selection, uniqd_error *err) {
    regex_t filter;
    const int failure = regcomp(&filter, options->filter, REG_EXTENDED | REG_NOSUB);
    if (failure) {
        char reason[128];
        regerror(failure, &filter, reason, sizeof reason);
        return error_set(err, UNIQD_E_INVALID, "cannot read the REGEX: %s", reason);
    }
    selection->scenario_row_count = scenarios_list(selection->scenario_rows);
    selection->row_count = rows_list(options->settings.large_bytes, selection->rows);
    keep_matches(&filter, selection);
    regfree(&filter);
    return selection_length(selection)
               ? UNIQD_OK
               : error_set(err, UNIQD_E_INVALID, "no row matches; see --list");
}

static uniqd_status run(const struct bench_options *options, const struct row_selection *selection,
                        struct report *report, uniqd_error *err) {
    *report = (struct report){
        .json = options->json, .seed = options->settings.seed, .start_us = now_us()};
    for (size_t i = 0; i < selection_length(selection); i++)
        report->name_width = MAX(report->name_width, (int)strlen(selection_name(selection, i)));
    if (options->output && !(report->file = fopen(options->output, "we")))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot write %s", options->output);
    const uniqd_status status = run_selection(selection, &options->settings, report, err);
    if (report->file) fclose(report->file);
    TRY(status);
    if (!report_row_count(report))
        return error_set(err, UNIQD_E_UNAVAILABLE, "none of the rows can run here");
    report_summary(report);
    return report->lost_rows ? error_set(err, UNIQD_E_SYSTEM, "some rows could not be written")
                             : UNIQD_OK;
}

static uniqd_status dispatch(int argc, char **argv, struct report *report, uniqd_error *err) {
    static struct row_selection selection;
    if (argc == 3 && strcmp(argv[1], NEWCOMER_OPTION) == 0) return be_newcomer(argv[2], err);
    if (argc == 3 && strcmp(argv[1], FIRST_CALL_OPTION) == 0) return make_first_call(argv[2], err);
    struct bench_options options;
    TRY(parse_options(argc, argv, &options, err));
    if (options.help) {
        fputs(usage, stdout);
        return UNIQD_OK;
    }
    TRY(select_rows(&options, &selection, err));
    if (!options.list) return run(&options, &selection, report, err);
    for (size_t i = 0; i < selection_length(&selection); i++) puts(selection_name(&selection, i));
    return UNIQD_OK;
}

int main(int argc, char **argv) {
    struct report report = {0};
    uniqd_error err;
    if (dispatch(argc, argv, &report, &err) != UNIQD_OK) {
        fprintf(stderr, "uniqd-bench: %s\n", err.message);
        return EXIT_TROUBLE;
    }
    return report.verdict_counts[ANSWER_WRONG] || report.verdict_counts[ROW_FAILED] ? EXIT_BAD_ROW
                                                                                    : EXIT_SUCCESS;
}
