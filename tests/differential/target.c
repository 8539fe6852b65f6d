#include "tests/differential/target.h"

#include <stdio.h>
#include <string.h>

/* Enough to show a pattern in one run, and no flood. */
enum { MAX_FAILURES = 12 };

uniqd_client *target_connect(const struct target *target, enum test_way way) {
    uniqd_options options = {.size = sizeof options, .address = "embedded"};
    if (target->uniqd) {
        options.address = test_daemon_url(target->uniqd, way);
        options.token = way == TEST_TCP ? TEST_TOKEN : NULL;
    }
    uniqd_client *client;
    MUST(uniqd_connect(&options, &client, &err));
    return client;
}

static struct test_daemon_options daemon_options(const struct back_end *back_end,
                                                 const char *slice_bytes) {
    struct test_daemon_options options = {
        .gpus = back_end->gpus, .program = back_end->program, .arguments = {"--cpu-threads", "3"}};
    const char **end = options.arguments + 2;
    if (back_end->isa) {
        *end++ = "--cpu-isa";
        *end++ = back_end->isa;
    }
    if (slice_bytes) {
        *end++ = "--slice-bytes";
        *end = slice_bytes;
    }
    return options;
}

/* Asked of the machine, so that a daemon that wrongly refuses an instruction set fails the test. */
static bool machine_has(const char *isa) {
    if (!isa || strcmp(isa, "portable") == 0) return true;
#ifdef __x86_64__
    if (strcmp(isa, "avx2") == 0) return __builtin_cpu_supports("avx2");
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2");
#else
    return false;
#endif
}

static bool has_its_gpu(const struct target *target) {
    if (target->back_end->gpus != TEST_REAL_GPUS) return true;
    uniqd_report report;
    MUST(uniqd_get_report(target->clients[TEST_UNIX], &report, &err));
    if (*report.no_gpu_reason) test_skip_without_gpu(report.no_gpu_reason);
    return !*report.no_gpu_reason;
}

bool target_open(struct target *target, const struct back_end *back_end, const char *slice_bytes) {
    if (!machine_has(back_end->isa)) {
        test_skip("this CPU lacks %s", back_end->isa);
        return false;
    }
    *target = (struct target){.back_end = back_end, .way_count = 1, .home = IN_SHARED};
    if (back_end->on != UNIQD_ON_CALLER) {
        target->uniqd = test_daemon_start(daemon_options(back_end, slice_bytes));
        target->way_count = TEST_WAYS;
        target->home = back_end->on == UNIQD_ON_GPU ? IN_GPU : IN_CPU;
    }
    for (enum test_way way = 0; way < target->way_count; way++)
        target->clients[way] = target_connect(target, way);
    if (has_its_gpu(target)) return true;
    target_close(target);
    return false;
}

void target_close(struct target *target) {
    if (target->trials)
        printf("%s: %u trials, %u failed\n", target->back_end->name, target->trials,
               target->failures);
    ck_assert_msg(!target->failures, "%s failed the trials printed above", target->back_end->name);
    for (enum test_way way = 0; way < target->way_count; way++) uniqd_close(target->clients[way]);
    test_daemon_stop(target->uniqd);
}

bool target_offers(const struct target *target, enum test_way way, enum storage storage) {
    return way < target->way_count && storage <= target->home &&
           !(way == TEST_TCP && storage == IN_SHARED);
}

static void run(struct target *target, const struct trial *trial, enum test_way way) {
    target->trials++;
    target->failures += !trial_check(trial, target->clients[way]);
    if (target->failures == MAX_FAILURES) target_close(target);
}

void target_run(struct target *target, struct trial *trial, enum test_way way,
                enum storage storage) {
    FOR_EACH_ROLE (role) trial->layouts[role].storage = storage;
    trial->job.on = target->back_end->on;
    run(target, trial, way);
}

void target_run_on_cpu(struct target *target, struct trial *trial) {
    FOR_EACH_ROLE (role) trial->layouts[role].storage = target->home;
    trial->job.on = UNIQD_ON_CPU;
    run(target, trial, TEST_UNIX);
}

static enum storage any_storage(const struct target *target, enum test_way way, struct rng *rng) {
    const enum storage storage = (enum storage)rng_between(rng, IN_HOST, target->home);
    return target_offers(target, way, storage) ? storage : IN_HOST;
}

void target_run_anyhow(struct target *target, struct trial *trial, struct rng *rng) {
    const enum test_way way = (enum test_way)rng_below(rng, target->way_count);
    const enum storage common = any_storage(target, way, rng);
    const bool mixed = rng_one_in(rng, 2);
    FOR_EACH_ROLE (role)
        trial->layouts[role].storage = mixed ? any_storage(target, way, rng) : common;

    trial->job.on = target->back_end->on;
    if (target->home == IN_GPU && rng_one_in(rng, 6)) trial->job.on = UNIQD_ON_CPU;
    else if (trial->layouts[ROLE_INPUT].storage == target->home && rng_one_in(rng, 2))
        trial->job.on = UNIQD_ON_AUTO;
    run(target, trial, way);
}
