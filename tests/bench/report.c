#include "tests/bench/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tests/bench/parallel.h"

static const char *const verdict_names[] = {"met",    "missed",    "WRONG",
                                            "FAILED", "UNCHECKED", "measured"};

/* With --json, standard output holds rows and nothing else. */
static FILE *prose(const struct report *report) { return report->json ? stderr : stdout; }

void report_heading(const struct report *report, const struct rig *rig) {
    FILE *to = prose(report);
    fprintf(to, "uniqd %s, seed %" PRIu64 ", median microseconds\n", rig->report.version,
            rig->settings.seed);
    if (rig->card) fprintf(to, "GPU: %s; peers: %s\n", rig->card->name, rig->peer_gpu.description);
    fprintf(to, "CPU: %u cores; peer: the C++ standard library on one, -O3 -march=%s\n",
            core_count(), BENCH_MARCH);
    fprintf(
        to,
        "Target: max(peer / 2, 1.1 x floor), with 1.2 for jobs that write an array;\n"
        "300 ms for a new expression. A slower or missing peer follows, with its time / ours.\n\n");
    if (!report->json)
        printf("%-*s %10s %10s %-6s %10s %9s %10s  %s\n", report->name_width, "case", "ours",
               "peer", "", "floor", "peer/ours", "ours/floor", "target");
    fflush(to);
}

static void print_cell(double value, int width, int decimals) {
    if (value > 0) printf(" %*.*f", width, decimals, value);
    else printf(" %*s", width, "-");
}

static double ratio(double a, double b) { return b > 0 ? a / b : 0; }

static void print_other_peers(const struct measurement *m) {
    for (const struct peer_time *peer = m->peers; peer < m->peers + m->peer_count; peer++) {
        if (peer->us == 0) printf(", NO %s", peer->name);
        else if (peer->name != m->fastest.name)
            printf(", %s %.2f", peer->name, ratio(peer->us, m->ours_us));
    }
}

static void print_cells(const struct measurement *m, enum verdict verdict) {
    print_cell(m->ours_us, 10, 1);
    print_cell(m->fastest.us, 10, 1);
    printf(" %-6s", m->fastest.name ? m->fastest.name : "");
    print_cell(m->floor_us, 10, 1);
    print_cell(ratio(m->fastest.us, m->ours_us), 9, 2);
    print_cell(ratio(m->ours_us, m->floor_us), 10, 2);
    printf("  %s", verdict_names[verdict]);
    print_other_peers(m);
    putchar('\n');
}

static void print_json_time(const char *key, double us) {
    if (us > 0) printf(", \"%s\": %.3f", key, us);
    else printf(", \"%s\": null", key);
}

/* Every text here is one of our own names, so none needs escaping. */
static void print_json_name(const char *key, const char *name) {
    if (name) printf(", \"%s\": \"%s\"", key, name);
    else printf(", \"%s\": null", key);
}

static void print_json_peers(const struct measurement *m) {
    fputs(", \"peers\": [", stdout);
    for (size_t i = 0; i < m->peer_count; i++) {
        printf("%s{\"name\": \"%s\"", i ? ", " : "", m->peers[i].name);
        print_json_time("us", m->peers[i].us);
        putchar('}');
    }
    putchar(']');
}

static void print_json_members(const struct measurement *m, enum verdict verdict) {
    print_json_time("ours_us", m->ours_us);
    print_json_name("peer", m->fastest.name);
    print_json_time("peer_us", m->fastest.us);
    print_json_peers(m);
    print_json_time("floor_us", m->floor_us);
    print_json_time("target_us", measurement_target_us(m));
    printf(", \"writes\": %s", m->writes ? "true" : "false");
    print_json_name("ran_on", m->ran_on ? uniqd_place_name(m->ran_on) : NULL);
    print_json_name("verdict", verdict_names[verdict]);
}

static enum verdict judge(const struct measurement *m, const uniqd_error *failure) {
    if (failure) return ROW_FAILED;
    if (m->wrong.message[0]) return ANSWER_WRONG;
    if (m->peer_count && !m->fastest.name) return NO_PEER;
    return m->ours_us <= measurement_target_us(m) ? TARGET_MET : TARGET_MISSED;
}

static void print_trouble(const char *name, const uniqd_error *trouble) {
    fflush(stdout);
    if (trouble->message[0]) fprintf(stderr, "uniqd-bench: %s: %s\n", name, trouble->message);
}

void report_row(struct report *report, const struct row *row, const struct measurement *measurement,
                const uniqd_error *failure) {
    const enum verdict verdict = judge(measurement, failure);
    report->tally[verdict]++;
    if (report->json) {
        printf("{\"case\": \"%s\"", row->name);
        print_json_members(measurement, verdict);
        puts("}");
    } else {
        printf("%-*s", report->name_width, row->name);
        print_cells(measurement, verdict);
    }
    print_trouble(row->name, failure ? failure : &measurement->wrong);
}

void finding_add(struct finding *finding, const char *name, double value) {
    finding->figures[finding->figure_count].name = name;
    finding->figures[finding->figure_count++].value = value;
}

void report_study_heading(const struct report *report, const char *study,
                          const uniqd_device_report *card, uint64_t seed) {
    fprintf(prose(report), "%s: %s, %u cores, seed %" PRIu64 "\n", study,
            card ? card->name : "no GPU", core_count(), seed);
}

void report_finding(struct report *report, const char *name, const struct finding *finding,
                    const uniqd_error *failure) {
    enum verdict verdict = finding->wrong.message[0] ? ANSWER_WRONG : finding->verdict;
    if (failure) verdict = ROW_FAILED;
    report->tally[verdict]++;
    if (report->json) printf("{\"case\": \"%s\"", name);
    else printf("%-34s %-8s", name, verdict_names[verdict]);
    for (size_t i = 0; i < finding->figure_count; i++) {
        const double value = finding->figures[i].value;
        const int decimals = fabs(value) < 100 && value != floor(value) ? 2 : 0;
        printf(report->json ? ", \"%s\": %.*f" : " %s=%.*f", finding->figures[i].name, decimals,
               value);
    }
    const char *place = finding->ran_on ? uniqd_place_name(finding->ran_on) : NULL;
    if (report->json) {
        print_json_name("ran_on", place);
        print_json_name("verdict", verdict_names[verdict]);
        putchar('}');
    } else if (place) {
        printf(" ran_on=%s", place);
    }
    putchar('\n');
    print_trouble(name, failure ? failure : &finding->wrong);
}

void report_summary(const struct report *report, const struct rig *rig) {
    FILE *to = prose(report);
    const unsigned *tally = report->tally;
    fprintf(to, "\n%u met the target, %u missed it, %u wrong, %u failed\n", tally[TARGET_MET],
            tally[TARGET_MISSED], tally[ANSWER_WRONG], tally[ROW_FAILED]);
    if (tally[NO_PEER])
        fprintf(to, "%u had no peer here, so nothing checked their answers\n", tally[NO_PEER]);
    if (rig->torch.version[0]) fprintf(to, "PyTorch is %s\n", rig->torch.version);
    if (rig->gpu.copy_bytes_per_us > 0)
        fprintf(to, "A copy on the GPU reads and writes %.0f GB/s; an upload moves %.1f GB/s\n",
                rig->gpu.copy_bytes_per_us / 1e3, rig->gpu.upload_bytes_per_us / 1e3);
    if (rig->cpu.copy_bytes_per_us > 0)
        fprintf(to, "A copy on the CPU reads and writes %.1f GB/s\n",
                rig->cpu.copy_bytes_per_us / 1e3);
}
