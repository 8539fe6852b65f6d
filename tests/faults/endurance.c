/* Many mixed jobs through one daemon, whose memory and descriptors must stay flat, as must those of
 * its clients. Both are measured while the clients are connected, so that closing hides nothing. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/faults/crew.h"

enum { WARM_UP_PART = 5, SPARE_DESCRIPTORS = 4, SPARE_MAPPINGS = 128, SPARE_BYTES = 8 * MIB };

/* Sanitizers keep freed memory, and find leaks by themselves. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool frees_at_once = false;
#else
static const bool frees_at_once = true;
#endif

static void work_until(struct crew *crew, uint64_t jobs) {
    crew->target = divide_up(jobs, crew->options.size);
    for (unsigned i = 0; i < crew->options.size; i++) hand_await(&crew->hands[i], crew->target);
    /* Stages go when cached copies do. */
    uniqd_client *asker = connect_with(OPTIONS(.address = crew->daemon->unix_url));
    EVENTUALLY(report_of(asker).devices[1].memory_cached == 0);
    uniqd_close(asker);
    expect_rest(crew->daemon);
}

static void expect_flat(const char *who, pid_t process, struct vitals early) {
    const struct vitals late = vitals_of(process);
    printf("%s: %" PRIu64 " to %" PRIu64 " KiB, %" PRIu64 " to %" PRIu64 " descriptors, %" PRIu64
           " to %" PRIu64 " mappings\n",
           who, early.own_bytes / KIB, late.own_bytes / KIB, early.descriptors, late.descriptors,
           early.mappings, late.mappings);
    ck_assert_uint_le(late.descriptors, early.descriptors + SPARE_DESCRIPTORS);
    if (!frees_at_once) return;
    ck_assert_uint_le(late.mappings, early.mappings + SPARE_MAPPINGS);
    ck_assert_uint_le(late.own_bytes, early.own_bytes + SPARE_BYTES);
}

START_TEST(memory_and_descriptors_stay_flat) {
    const uint64_t jobs = test_setting("UNIQD_TEST_JOBS", 20000);
    const unsigned hands = (unsigned)test_setting("UNIQD_TEST_CLIENTS", 4);
    const bool has_card = test_setting("UNIQD_REQUIRE_GPU", 0);
    struct test_daemon *daemon =
        TEST_DAEMON(.gpus = has_card ? TEST_REAL_GPUS : TEST_SIMULATED_GPUS,
                    .arguments = {"--gpus=0", "--limit=idle_seconds=1"});
    struct crew *crew =
        crew_start(daemon, (struct crew_options){hands, .put_one_in = 5000, .gpu_one_in = 16,
                                                 .reconnect_one_in = 2000});
    work_until(crew, jobs / WARM_UP_PART);
    const struct vitals early = vitals_of(daemon->pid);
    struct vitals hands_early[MAX_HANDS];
    for (unsigned i = 0; i < hands; i++) hands_early[i] = vitals_of(crew->hands[i].pid);

    work_until(crew, jobs);
    printf("from job %" PRIu64 " to job %" PRIu64 "\n", jobs / WARM_UP_PART, jobs);
    expect_flat("uniqd", daemon->pid, early);
    for (unsigned i = 0; i < hands; i++)
        expect_flat(crew->hands[i].name, crew->hands[i].pid, hands_early[i]);
    crew_dismiss(crew);
    test_daemon_stop(daemon);
}
END_TEST

void add_endurance_tests(Suite *suite) {
    tcase_add_test(test_case(suite, "endurance"), memory_and_descriptors_stay_flat);
}
