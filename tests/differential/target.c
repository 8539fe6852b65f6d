#include "tests/differential/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough to show a pattern in one run, and no flood. */
enum { MAX_FAILURES = 12 };

uniqd_client *target_connect(const struct target *target, enum test_transport transport) {
    uniqd_options options = {.size = sizeof options, .address = "embedded"};
    if (target->uniqd) {
        options.address = test_daemon_url(target->uniqd, transport);
        options.token = transport == TEST_TCP ? TEST_TOKEN : NULL;
    }
    uniqd_client *client;
    MUST(uniqd_connect(&options, &client, &err));
    return client;
}

static struct test_daemon_options daemon_options(const struct test_backend *backend,
                                                 const char *slice_bytes) {
    struct test_daemon_options options = {
        .gpus = backend->gpus, .program = backend->program, .arguments = {"--cpu-threads", "3"}};
    const char **end = options.arguments + 2;
    if (backend->isa) {
        *end++ = "--cpu-isa";
        *end++ = backend->isa;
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
    if (target->backend->gpus != TEST_REAL_GPUS) return true;
    uniqd_report report;
    MUST(uniqd_get_report(target->clients[TEST_UNIX], &report, &err));
    if (*report.no_gpu_reason) test_skip_without_gpu(report.no_gpu_reason);
    return !*report.no_gpu_reason;
}

static bool open_in_stream(struct target *target, const char *slice_bytes) {
    const struct test_backend *backend = target->backend;
    if (!cuda_open(backend->gpus == TEST_REAL_GPUS)) return false;
    setenv("UNIQD_SIMULATED_SLICE_BYTES", slice_bytes ? slice_bytes : "", true);
    target->native_storage = IN_DEVICE;
    target->clients[0] = target_connect(target, 0);
    target->in_stream = stream_checker_open(target->clients[0], backend->style);
    return true;
}

bool target_open(struct target *target, const struct test_backend *backend,
                 const char *slice_bytes) {
    if (!machine_has(backend->isa)) {
        test_skip("this CPU lacks %s", backend->isa);
        return false;
    }
    *target = (struct target){.backend = backend,
                              .has_short_slices = slice_bytes,
                              .transport_count = 1,
                              .native_storage = IN_SHARED};
    if (backend->on == UNIQD_ON_STREAM) return open_in_stream(target, slice_bytes);
    if (backend->on != UNIQD_ON_CALLER) {
        target->uniqd = test_daemon_start(daemon_options(backend, slice_bytes));
        target->transport_count = TEST_TRANSPORTS;
        target->native_storage = backend->on == UNIQD_ON_GPU ? IN_GPU : IN_CPU;
    }
    for (enum test_transport transport = 0; transport < target->transport_count; transport++)
        target->clients[transport] = target_connect(target, transport);
    if (has_its_gpu(target)) return true;
    target_close(target);
    return false;
}

void target_close(struct target *target) {
    if (target->cases)
        printf("%s: %u cases, %u failed\n", target->backend->name, target->cases, target->failures);
    ck_assert_msg(!target->failures, "%s failed the cases printed above", target->backend->name);
    if (target->in_stream) stream_checker_close(target->in_stream);
    for (enum test_transport transport = 0; transport < target->transport_count; transport++)
        uniqd_close(target->clients[transport]);
    test_daemon_stop(target->uniqd);
}

bool target_offers(const struct target *target, enum test_transport transport,
                   enum storage storage) {
    if (target->in_stream && storage != IN_DEVICE)
        return !transport && storage <= IN_SHARED && target->backend->style == BLOCKING;
    return transport < target->transport_count && storage <= target->native_storage &&
           !(transport == TEST_TCP && storage == IN_SHARED);
}

static void run(struct target *target, struct job_case *job_case, enum test_transport transport) {
    target->cases++;
    target->failures += target->in_stream ? !stream_case_check(target->in_stream, job_case)
                                          : !job_case_check(job_case, target->clients[transport]);
    if (target->failures == MAX_FAILURES) target_close(target);
}

static void store_all(struct job_case *job_case, enum storage storage) {
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) job_case->layouts[slot].storage = storage;
}

void target_run(struct target *target, struct job_case *job_case, enum test_transport transport,
                enum storage storage) {
    store_all(job_case, storage);
    job_case->job.on = target->backend->on;
    run(target, job_case, transport);
}

void target_run_on_cpu(struct target *target, struct job_case *job_case) {
    store_all(job_case, target->native_storage);
    job_case->job.on = UNIQD_ON_CPU;
    run(target, job_case, TEST_UNIX);
}

static enum storage any_storage(const struct target *target, enum test_transport transport,
                                struct rng *rng) {
    if (target->in_stream && !rng_one_in(rng, 6)) return IN_DEVICE; /* staging is slow */
    const enum storage storage = (enum storage)rng_between(rng, IN_HOST, target->native_storage);
    if (target_offers(target, transport, storage)) return storage;
    return target->in_stream ? IN_DEVICE : IN_HOST;
}

static bool input_is_in(const struct job_case *job_case, enum storage storage) {
    FOR_EACH_SLOT (slot, job_case)
        if (slot_role(job_case, slot) == ROLE_INPUT && job_case->layouts[slot].storage != storage)
            return false;
    return true;
}

void target_run_randomized(struct target *target, struct job_case *job_case, struct rng *rng) {
    const enum test_transport transport =
        (enum test_transport)rng_below(rng, target->transport_count);
    const enum storage common = any_storage(target, transport, rng);
    const bool mixed = rng_one_in(rng, 2);
    for (unsigned slot = 0; slot < ROLE_COUNT + job_case->part_count; slot++)
        job_case->layouts[slot].storage = mixed ? any_storage(target, transport, rng) : common;

    job_case->job.on = target->backend->on;
    if (target->native_storage == IN_GPU && rng_one_in(rng, 6)) job_case->job.on = UNIQD_ON_CPU;
    else if (input_is_in(job_case, target->native_storage) && rng_one_in(rng, 2))
        job_case->job.on = UNIQD_ON_AUTO;
    run(target, job_case, transport);
}
