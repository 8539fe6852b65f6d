/* uniqd-bench: times jobs through uniqd beside their peers and the memory floor. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "tests/bench/layout.h"
#include "tests/bench/study.h"
#include "tests/bench/timing.h"

enum { EXIT_BAD_ROW = 1, EXIT_TROUBLE = 2 };

static const char usage[] =
    "Usage: uniqd-bench [OPTION]... [REGEX]\n"
    "Times the rows whose names match REGEX, such as '^gpu/unique/i(8|32)/', or else all.\n"
    "\n"
    "  --list            print the names and time nothing\n"
    "  --json            print a line of JSON for each row\n"
    "  --bytes SIZE      the size of the large arrays, such as 64MiB (default 1GiB)\n"
    "  --seed N          make the data of an earlier run again\n"
    "  --repetitions N   time each side N times (default: for some tens of milliseconds)\n"
    "  --address URL     use the daemon at this unix:// address, and start none\n"
    "  --daemon PROGRAM  start this program (default: the uniqd beside uniqd-bench)\n"
    "\n"
    "The small/, pass/, newcomer/, auto/, share/, training/ and stream/ rows study the daemon as\n"
    "a server, and go first.\n"
    "Some rows on the GPU have PyTorch as a peer, and need a python3 that can import it.\n"
    "Exit status: 1 if an answer was wrong or a row failed, 2 for other trouble, else 0.\n";

struct options {
    struct settings settings;
    const char *filter;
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

static uniqd_status take_option(struct options *options, int letter, uniqd_error *err) {
    struct settings *settings = &options->settings;
    uint64_t number;
    switch (letter) {
    case 'h': options->help = true; break;
    case 'l': options->list = true; break;
    case 'j': options->json = true; break;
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

static uniqd_status parse_options(int argc, char **argv, struct options *out, uniqd_error *err) {
    static const struct option known[] = {
        {"help", no_argument, .val = 'h'},
        {"list", no_argument, .val = 'l'},
        {"json", no_argument, .val = 'j'},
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
    *out = (struct options){.settings = {.large_bytes = GIB, .seed = seed}};
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        TRY(take_option(out, letter, err));
    if (argc - optind > 1) return error_set(err, UNIQD_E_INVALID, "give one REGEX; join more by |");
    out->filter = optind < argc ? argv[optind] : "";
    return UNIQD_OK;
}

static struct row rows[MAX_ROWS];
static size_t row_count;

static bool matches(const char *name, const void *filter) {
    return regexec(filter, name, 0, NULL, 0) == 0;
}

static uniqd_status select_rows(const struct options *options, uniqd_error *err) {
    regex_t filter;
    const int failure = regcomp(&filter, options->filter, REG_EXTENDED | REG_NOSUB);
    if (failure) {
        char reason[128];
        regerror(failure, &filter, reason, sizeof reason);
        return error_set(err, UNIQD_E_INVALID, "cannot read the REGEX: %s", reason);
    }
    const size_t listed = rows_list(options->settings.large_bytes, rows);
    for (size_t i = 0; i < listed; i++)
        if (matches(rows[i].name, &filter)) rows[row_count++] = rows[i];
    const size_t total = row_count + studies_select(matches, &filter);
    regfree(&filter);
    return total ? UNIQD_OK : error_set(err, UNIQD_E_INVALID, "no row matches; see --list");
}

/* Says what it leaves out, and why. */
static uniqd_status drop_impossible_rows(const struct rig *rig, uniqd_error *err) {
    const struct route *last_dropped = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < row_count; i++) {
        const char *obstacle = rig_obstacle(rig, rows[i].route);
        if (!obstacle) {
            rows[kept++] = rows[i];
        } else if (rows[i].route != last_dropped) {
            last_dropped = rows[i].route;
            fprintf(stderr, "uniqd-bench: skipping the %s rows: %s\n", last_dropped->name,
                    obstacle);
        }
    }
    row_count = kept;
    return kept ? UNIQD_OK : error_set(err, UNIQD_E_UNAVAILABLE, "none of the rows can run here");
}

static uniqd_status run_rows(struct rig *rig, struct report *report, uniqd_error *err) {
    TRY(rig_open(rig, err));
    TRY(drop_impossible_rows(rig, err));
    report_heading(report, rig);
    for (size_t i = 0; i < row_count; i++) {
        struct measurement measurement;
        const uniqd_status status = measure(rig, &rows[i], &measurement, err);
        if (interrupted) return error_set(err, UNIQD_E_CANCELLED, "interrupted");
        report_row(report, &rows[i], &measurement, status == UNIQD_OK ? NULL : err);
    }
    return UNIQD_OK;
}

static void interrupt(int signal) { interrupted = 1; }

static uniqd_status run(const struct options *options, struct report *report, uniqd_error *err) {
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, NULL);

    struct rig rig = {.settings = options->settings};
    rig.settings.arena_bytes = 2 * rig.settings.large_bytes; /* for the floor's copy */
    for (size_t i = 0; i < row_count; i++) {
        rig.settings.arena_bytes = MAX(rig.settings.arena_bytes, row_footprint(&rows[i]));
        report->name_width = MAX(report->name_width, (int)strlen(rows[i].name));
    }
    report->json = options->json;
    studies_run(&rig.settings, report);
    uniqd_status status = UNIQD_OK;
    if (interrupted) status = error_set(err, UNIQD_E_CANCELLED, "interrupted");
    else if (row_count) status = run_rows(&rig, report, err);
    if (status == UNIQD_OK) report_summary(report, &rig);
    rig_close(&rig);
    return status;
}

static uniqd_status obey(int argc, char **argv, struct report *report, uniqd_error *err) {
    if (argc == 3 && strcmp(argv[1], NEWCOMER_OPTION) == 0) return be_newcomer(argv[2], err);
    struct options options;
    TRY(parse_options(argc, argv, &options, err));
    if (options.help) {
        fputs(usage, stdout);
        return UNIQD_OK;
    }
    TRY(select_rows(&options, err));
    if (!options.list) return run(&options, report, err);
    for (size_t i = 0; i < row_count; i++) puts(rows[i].name);
    studies_list();
    return UNIQD_OK;
}

int main(int argc, char **argv) {
    struct report report = {0};
    uniqd_error err;
    if (obey(argc, argv, &report, &err) != UNIQD_OK) {
        fprintf(stderr, "uniqd-bench: %s\n", err.message);
        return EXIT_TROUBLE;
    }
    return report.tally[ANSWER_WRONG] || report.tally[ROW_FAILED] ? EXIT_BAD_ROW : EXIT_SUCCESS;
}
