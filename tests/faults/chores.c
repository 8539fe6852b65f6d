#include "tests/faults/chores.h"

#include <stdlib.h>

#include "proto/util/error.h"

enum { SHORT_RUNS = 256, LONG_ONE_IN = 64 };

/* check's own assertions write to a file even when they hold, which is slow, and which a process
 * that is killed meanwhile would leave damaged. */
static void require(bool holds, const char *what) {
    if (!holds) ck_abort_msg("a wrong answer: %s", what);
}

bool allow_status(uniqd_status status, unsigned set, const char *call) {
    if (status != UNIQD_OK && (!(set >> status & 1) || !*err.message))
        ck_abort_msg("%s gave %s: %s", call, uniqd_status_name(status), err.message);
    *err.message = '\0';
    return status == UNIQD_OK;
}

struct kit kit_new(uint64_t length) {
    return (struct kit){.steps[IN_HOST] = host_steps(length),
                        .outputs[IN_HOST] = host_steps(length),
                        .length = length};
}

static uniqd_status share(struct kit *kit, uniqd_array arrays[]) {
    if (arrays[IN_SHARED].type) return UNIQD_OK;
    TRY(uniqd_alloc_shared_like(kit->client, arrays[IN_HOST], &arrays[IN_SHARED], &err));
    memcpy(arrays[IN_SHARED].data, arrays[IN_HOST].data, kit->length * sizeof(int32_t));
    return UNIQD_OK;
}

uniqd_status kit_fill(struct kit *kit, const char *address) {
    if (!kit->client)
        TRY(uniqd_connect(&OPTIONS(.address = address, .token = TEST_TOKEN), &kit->client, &err));
    TRY(share(kit, kit->steps));
    TRY(share(kit, kit->outputs));
    if (!kit->steps[IN_RESIDENT].type)
        TRY(uniqd_upload(kit->client, kit->steps[IN_HOST], UNIQD_ON_AUTO, &kit->steps[IN_RESIDENT],
                         &err));
    if (!kit->named) TRY(uniqd_lookup(kit->client, STEPS_NAME, &kit->named, &err));
    kit->steps[IN_NAMED] = kit->named->members[0].array;
    return UNIQD_OK;
}

struct kit kit_open(const char *address, uint64_t length) {
    struct kit kit = kit_new(length);
    ALLOW(kit_fill(&kit, address), 0);
    return kit;
}

void kit_close(struct kit *kit) {
    uniqd_named_free(kit->named);
    uniqd_close(kit->client);
    free(kit->steps[IN_HOST].data);
    free(kit->outputs[IN_HOST].data);
}

void store_steps(const struct test_daemon *daemon, uint64_t length) {
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    const uniqd_array steps = host_steps(length);
    MUST(uniqd_put(client, STEPS_NAME, steps, UNIQD_PRIVATE, &err));
    free(steps.data);
    uniqd_close(client);
}

struct order whole_order(const struct kit *kit, enum chore chore, enum home home, uniqd_place on) {
    return (struct order){chore, home, on, .runs = kit->length / STEP};
}

struct order random_order(const struct kit *kit, uniqd_place on, struct rng *rng) {
    struct order order = whole_order(kit, 0, 0, on);
    const uint64_t all = order.runs;
    order.chore = (enum chore)rng_below(rng, CHORES);
    order.home = (enum home)rng_below(rng, HOMES);
    order.runs = rng_between(rng, 1, rng_one_in(rng, LONG_ONE_IN) ? all : MIN(all, SHORT_RUNS));
    order.first = rng_below(rng, all - order.runs + 1);
    order.is_submitted = rng_one_in(rng, 4);
    return order;
}

static uniqd_status run_job(struct kit *kit, struct order order, const uniqd_job *job,
                            uniqd_result *result) {
    if (!order.is_submitted) return uniqd_run(kit->client, job, result, &err);
    uint64_t ticket;
    uniqd_completion done;
    TRY(uniqd_submit(kit->client, job, &ticket, &err));
    ALLOW(uniqd_collect(kit->client, -1, &done, &err), 0);
    require(done.ticket == ticket, "another job's ticket");
    *result = done.result;
    err = done.error;
    return done.status;
}

/* The gathers all write one value for each run, and have one element more to leave alone. */
static uniqd_job job_for(const struct kit *kit, struct order order, uniqd_array output) {
    const uint64_t start = order.first * STEP, length = order.runs * STEP;
    const uniqd_predicate is_last =
        uniqd_compare(UNIQD_EQ, uniqd_uint(order.first + order.runs - 1));
    static const uniqd_operation operations[CHORES] = {
        UNIQD_OP_COUNT,  UNIQD_OP_FIND,   UNIQD_OP_EQUAL,    UNIQD_OP_UNIQUE_COUNT,
        UNIQD_OP_UNIQUE, UNIQD_OP_SELECT, UNIQD_OP_DISTINCT, UNIQD_OP_UNIQUE};
    uniqd_job job = UNIQD_JOB(.operation = operations[order.chore], .on = order.on,
                              .input = uniqd_subarray(kit->steps[order.home], start, length));
    if (order.chore <= CHORE_FIND) job.predicate = is_last;
    if (order.chore == CHORE_EQUAL) job.other = uniqd_subarray(kit->steps[IN_HOST], start, length);
    if (order.chore >= CHORE_UNIQUE) job.output = output;
    if (order.chore == CHORE_ROWS) job.row_length = STEP;
    if (order.chore == CHORE_SELECT) {
        job.input = uniqd_strided(job.input, order.runs, STEP * sizeof(int32_t));
        job.predicate = uniqd_where("x * x >= x");
    }
    return job;
}

static void check_answer(struct order order, uniqd_result result, const int32_t *output) {
    if (order.chore == CHORE_COUNT) require(result.count == STEP, "count");
    if (order.chore == CHORE_FIND) require(result.index == (order.runs - 1) * STEP, "find");
    if (order.chore == CHORE_EQUAL) require(result.equal, "equal");
    if (order.chore >= CHORE_RUNS) require(result.count == order.runs, "the number of runs");
    require(order.on == UNIQD_ON_AUTO || result.ran_on == order.on, "the place");
    if (order.chore < CHORE_UNIQUE) return;
    for (uint64_t i = 0; i < order.runs; i++)
        require(output[i] == (int32_t)(order.first + i), "a gathered value");
    require(output[order.runs] == -1, "a write past the count");
}

uniqd_status do_chore(struct kit *kit, struct order order) {
    const uniqd_array output = uniqd_subarray(
        kit->outputs[order.home == IN_HOST ? IN_HOST : IN_SHARED], 0, order.runs + 1);
    memset(output.data, 0xff, output.length * sizeof(int32_t));
    const uniqd_job job = job_for(kit, order, output);
    uniqd_result result;
    const uniqd_status status = run_job(kit, order, &job, &result);
    if (status == UNIQD_OK) check_answer(order, result, output.data);
    if (status == UNIQD_E_STALE || status == UNIQD_E_HANDLE)
        kit->steps[IN_RESIDENT] = (uniqd_array){0};
    return status;
}

uniqd_status do_all_chores(struct kit *kit, uniqd_place on) {
    for (enum chore chore = 0; chore < CHORES; chore++)
        for (enum home home = 0; home < HOMES; home++)
            TRY(do_chore(kit, whole_order(kit, chore, home, on)));
    return UNIQD_OK;
}

/* Not through the allocator that a famine counts. */
static int32_t *new_values(uint64_t length) {
    int32_t *values = valloc(length * sizeof *values);
    if (!values) ck_abort_msg("no memory for a version");
    return memset(values, 0, length * sizeof *values);
}

uniqd_status put_version(uniqd_client *client, const char *name, int32_t version, uint64_t length) {
    int32_t *values = new_values(length);
    for (uint64_t i = 0; i < length; i++) values[i] = version + (int32_t)i;
    const uniqd_status status =
        uniqd_put(client, name, UNIQD_VIEW(values, length), UNIQD_PRIVATE, &err);
    free(values);
    return status;
}

uniqd_status get_version(uniqd_client *client, const char *name, int32_t *version) {
    uniqd_named *named;
    TRY(uniqd_lookup(client, name, &named, &err));
    const uniqd_array stored = named->members[0].array;
    int32_t *values = new_values(stored.length);
    const uniqd_status status = uniqd_copy(client, stored, UNIQD_VIEW(values, stored.length), &err);
    for (uint64_t i = 0; status == UNIQD_OK && i < stored.length; i++)
        require(values[i] == values[0] + (int32_t)i, "a named array of two versions");
    if (status == UNIQD_OK) *version = values[0];
    free(values);
    uniqd_named_free(named);
    return status;
}
