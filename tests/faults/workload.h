/* Mixed jobs whose answers are known. Each gives the status of its calls, which is the test's to
 * check, and fails the test if it succeeds with a wrong answer. */
#pragma once

#include "tests/client/fixture.h"
#include "tests/support/random.h"

#define STEPS_NAME "steps"

enum array_kind { IN_HOST, IN_SHARED, IN_RESIDENT, IN_NAMED, ARRAY_KINDS };

enum workload_op {
    WORK_COUNT,
    WORK_FIND,
    WORK_EQUAL,
    WORK_EACH,
    WORK_TEXT,
    WORK_TEXT_DISTINCT,
    WORK_TEXT_SET,
    WORK_RUNS,
    WORK_UNIQUE,
    WORK_SELECT,
    WORK_DISTINCT,
    WORK_ROWS,
    WORK_HASHED,
    WORK_SET,
    WORK_NULLABLE,
    WORK_WHOLE_ROWS,
    WORKLOAD_OPS
};

/* A client with the same steps in every kind of array. */
struct workload {
    uniqd_client *client;
    uniqd_array steps[ARRAY_KINDS];
    uniqd_array outputs[IN_SHARED + 1];
    uniqd_named *named;
    uint64_t length;
};

/* A workload with its host arrays only. The length is a multiple of STEP. */
struct workload workload_new(uint64_t length);
/* Gets whatever the workload lacks; after a failure it may be called again. The daemon must have at
 * least as many steps under STEPS_NAME. */
uniqd_status workload_fill(struct workload *workload, const char *address);
struct workload workload_open(const char *address, uint64_t length);
void workload_close(struct workload *workload);

/* Stores STEPS_NAME over a connection of its own. */
void store_steps(const struct test_daemon *daemon, uint64_t length);

struct job_choice {
    enum workload_op op;
    enum array_kind kind;
    uniqd_place on;
    uint64_t first, runs; /* the part of the steps */
    bool is_submitted;
};

struct job_choice whole_job(const struct workload *workload, enum workload_op op,
                            enum array_kind kind, uniqd_place on);
/* Mostly short. */
struct job_choice random_job(const struct workload *workload, uniqd_place on, struct rng *rng);

/* A resident array that is found to be gone is left for workload_fill() to upload again. */
uniqd_status workload_run(struct workload *workload, struct job_choice choice);
/* Every operation on every kind of array, up to the first that fails. */
uniqd_status workload_run_all(struct workload *workload, uniqd_place on);

/* Version v of a name has that many elements, of which element i is v + i. */
uniqd_status put_version(uniqd_client *client, const char *name, int32_t version, uint64_t length);
/* Fails the test unless what is stored is all of one version. */
uniqd_status get_version(uniqd_client *client, const char *name, int32_t *version);

/* Fails the test unless the status is UNIQD_OK or in the set, and then comes with a message. */
#define MAY_BE(tag) (1U << UNIQD_E_##tag)
#define ALLOW(call, set) allow_status(call, set, #call)
bool allow_status(uniqd_status status, unsigned set, const char *call);
