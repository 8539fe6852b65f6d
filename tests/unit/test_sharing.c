/* The policy for a shared card, against a model of time-slicing on a made-up clock. */
#include "daemon/device/sharing.h"
#include "tests/support/harness.h"

enum { SECOND = 1000000, TIME_SLICE_US = 2000, SWITCH_US = 300, LAUNCH_US = 10 };

static unsigned percent;
static struct sharing sharing;
static uint64_t now, next_sample_us;
static bool others_run, has_nvml;
static uint64_t taken_us, worked_us; /* from others, with switches; and by our kernels */
static unsigned probes;

static void set_up(void) {
    percent = 5;
    sharing = (struct sharing){.percent = &percent};
    now = next_sample_us = SECOND;
    others_run = has_nvml = true;
    taken_us = worked_us = probes = 0;
}

static void pass(uint64_t us) {
    for (now += us; next_sample_us <= now; next_sample_us += SAMPLE_INTERVAL_US) {
        const struct gpu_sample sample = {true, others_run || sharing.steps ? 100 : 0};
        sharing_note_sample(&sharing, has_nvml ? sample : (struct gpu_sample){0}, now);
    }
}

/* The card changes to others whenever we leave it empty, and after each time slice. */
static void run_kernel(uint64_t us) {
    const bool is_sliced = others_run && !sharing.is_under_mps;
    const uint64_t turns = is_sliced ? divide_up(us, TIME_SLICE_US) : 0;
    taken_us += us + turns * SWITCH_US;
    pass(LAUNCH_US + us + turns * (TIME_SLICE_US + SWITCH_US / 2));
}

static void flood(uint64_t duration_us, struct card_use use, uint64_t step_us) {
    for (const uint64_t end = now + duration_us; now < end;) {
        const struct gate gate = sharing_gate(&sharing, now);
        if (gate.starts_probe) {
            probes++;
            run_kernel(1);
            sharing_note_probe(&sharing, others_run, now);
        } else if (use.is_bulk ? gate.holds_bulk : gate.holds_small) {
            ck_assert_uint_gt(gate.until_us, now);
            pass(MIN(gate.until_us, next_sample_us) - now);
        } else {
            sharing_begin_step(&sharing, use, now);
            run_kernel(step_us);
            worked_us += step_us;
            sharing_end_step(&sharing, use, now);
        }
    }
}

static const struct {
    const char *name;
    struct card_use use;
    uint64_t step_us;
} floods[] = {
    {"small jobs", {true, false, 20}, 5},
    {"slices", {true, true, 520}, 250},
    {"slices far past their bound", {true, true, 520}, 5000},
    {"quanta of a plan", {true, true, 0}, 4000},
    {"sorts", {true, true, 0}, 50000},
};

/* Each flood has filled the card before the others start. */
START_TEST(others_lose_about_the_share_with_switches_counted) {
    const unsigned row = (unsigned)_i / 4;
    has_nvml = _i & 1;
    percent = _i & 2 ? 10 : 5;
    others_run = false;
    flood(SECOND, floods[row].use, floods[row].step_us);
    others_run = true;
    flood(2 * SECOND, floods[row].use, floods[row].step_us);
    taken_us = 0;
    const uint64_t start = now;
    flood(30 * SECOND, floods[row].use, floods[row].step_us);
    const double lost = 100.0 * (double)taken_us / (double)(now - start);
    ck_assert_msg(lost > percent * 0.5 && lost < percent * 1.25,
                  "%s took %.1f%% under a cap of %u%%", floods[row].name, lost, percent);
}
END_TEST

START_TEST(a_flood_has_the_card_once_others_are_idle) {
    flood(2 * SECOND, floods[_i].use, floods[_i].step_us);
    ck_assert(sharing.is_shared);
    others_run = false;
    flood(2 * SECOND, floods[_i].use, floods[_i].step_us);
    worked_us = probes = 0;
    flood(10 * SECOND, floods[_i].use, floods[_i].step_us);
    ck_assert(!sharing.is_shared);
    ck_assert_uint_le(probes, 110);
    ck_assert_uint_ge(worked_us / floods[_i].step_us,
                      9 * SECOND / (floods[_i].step_us + LAUNCH_US));
}
END_TEST

/* As when a client computes, and then waits for its job. */
START_TEST(others_who_only_work_between_our_jobs_cause_no_cap) {
    pass(SECOND);
    ck_assert(sharing.is_shared);
    others_run = false;
    flood(SECOND / 10, floods[1].use, floods[1].step_us);
    ck_assert_uint_gt(worked_us, SECOND / 10 * 9 / 10);
    ck_assert(!sharing.is_shared && probes == 1);
}
END_TEST

START_TEST(under_mps_the_cap_goes_by_nvml) {
    sharing.is_under_mps = true;
    pass(SECOND);
    flood(10 * SECOND, floods[1].use, floods[1].step_us);
    ck_assert(taken_us > SECOND * 4 / 10 && taken_us < SECOND * 6 / 10 && !probes);
}
END_TEST

START_TEST(under_mps_small_jobs_that_wait_do_not_hide_others) {
    sharing.is_under_mps = true;
    next_sample_us += SECOND;
    while (now < 2 * (uint64_t)SECOND + SAMPLE_INTERVAL_US && !sharing.is_shared) {
        sharing_begin_step(&sharing, floods[0].use, now);
        pass(1500);
        sharing_end_step(&sharing, floods[0].use, now);
        pass(200);
    }
    ck_assert(sharing.is_shared);
}
END_TEST

static const struct {
    struct gpu_sample sample;
    bool is_shared;
} samples[] = {{{true, 3}, false}, {{true, 30}, true}, {{false, 30}, false}, {{false, 90}, true}};

START_TEST(an_idle_context_or_a_desktop_is_not_sharing) {
    sharing_note_sample(&sharing, samples[_i].sample, now);
    ck_assert_int_eq(sharing.is_shared, samples[_i].is_shared);
}
END_TEST

START_TEST(a_probe_on_no_evidence_does_not_wait_out_a_sort) {
    const struct card_use sort = {true, true, 0};
    sharing_begin_step(&sharing, sort, now);
    has_nvml = false;
    pass(SECOND);
    const struct gate gate = sharing_gate(&sharing, now);
    ck_assert(gate.holds_bulk && !gate.holds_small && !gate.starts_probe);
    ck_assert(gate.until_us < now + SECOND / 10 &&
              !sharing_gate(&sharing, gate.until_us).holds_bulk);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sharing");
    TCase *tcase = test_case(suite, "sharing");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    tcase_add_loop_test(tcase, others_lose_about_the_share_with_switches_counted, 0,
                        4 * (int)COUNT_OF(floods));
    test_add_rows(tcase, a_flood_has_the_card_once_others_are_idle, floods);
    tcase_add_test(tcase, others_who_only_work_between_our_jobs_cause_no_cap);
    tcase_add_test(tcase, under_mps_the_cap_goes_by_nvml);
    tcase_add_test(tcase, under_mps_small_jobs_that_wait_do_not_hide_others);
    test_add_rows(tcase, an_idle_context_or_a_desktop_is_not_sharing, samples);
    tcase_add_test(tcase, a_probe_on_no_evidence_does_not_wait_out_a_sort);
    return suite;
}
