#include "tests/faults/workload.h"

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

struct workload workload_new(uint64_t length) {
    return (struct workload){.steps[IN_HOST] = host_steps(length),
                             .outputs[IN_HOST] = host_steps(length),
                             .length = length};
}

static uniqd_status share(struct workload *workload, uniqd_array arrays[]) {
    if (arrays[IN_SHARED].type) return UNIQD_OK;
    TRY(uniqd_alloc_shared_like(workload->client, arrays[IN_HOST], &arrays[IN_SHARED], &err));
    memcpy(arrays[IN_SHARED].data, arrays[IN_HOST].data, workload->length * sizeof(int32_t));
    return UNIQD_OK;
}

uniqd_status workload_fill(struct workload *workload, const char *address) {
    if (!workload->client)
        TRY(uniqd_connect(&OPTIONS(.address = address, .token = TEST_TOKEN), &workload->client,
                          &err));
    TRY(share(workload, workload->steps));
    TRY(share(workload, workload->outputs));
    if (!workload->steps[IN_RESIDENT].type)
        TRY(uniqd_upload(workload->client, workload->steps[IN_HOST], UNIQD_ON_AUTO,
                         &workload->steps[IN_RESIDENT], &err));
    if (!workload->named) TRY(uniqd_lookup(workload->client, STEPS_NAME, &workload->named, &err));
    workload->steps[IN_NAMED] = workload->named->members[0].array;
    return UNIQD_OK;
}

struct workload workload_open(const char *address, uint64_t length) {
    struct workload workload = workload_new(length);
    ALLOW(workload_fill(&workload, address), 0);
    return workload;
}

void workload_close(struct workload *workload) {
    uniqd_named_free(workload->named);
    uniqd_close(workload->client);
    free(workload->steps[IN_HOST].data);
    free(workload->outputs[IN_HOST].data);
}

void store_steps(const struct test_daemon *daemon, uint64_t length) {
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    const uniqd_array steps = host_steps(length);
    MUST(uniqd_put(client, STEPS_NAME, steps, UNIQD_PRIVATE, &err));
    free(steps.data);
    uniqd_close(client);
}

struct job_choice whole_job(const struct workload *workload, enum workload_op op,
                            enum array_kind kind, uniqd_place on) {
    return (struct job_choice){op, kind, on, .runs = workload->length / STEP};
}

struct job_choice random_job(const struct workload *workload, uniqd_place on, struct rng *rng) {
    struct job_choice choice = whole_job(workload, 0, 0, on);
    const uint64_t all = choice.runs;
    choice.op = (enum workload_op)rng_below(rng, WORKLOAD_OPS);
    choice.kind = (enum array_kind)rng_below(rng, ARRAY_KINDS);
    choice.runs = rng_between(rng, 1, rng_one_in(rng, LONG_ONE_IN) ? all : MIN(all, SHORT_RUNS));
    choice.first = rng_below(rng, all - choice.runs + 1);
    choice.is_submitted = rng_one_in(rng, 4);
    return choice;
}

static uniqd_status run_job(struct workload *workload, struct job_choice choice,
                            const uniqd_job *job, uniqd_result *result) {
    if (!choice.is_submitted) return uniqd_run(workload->client, job, result, &err);
    uint64_t ticket;
    uniqd_completion done;
    TRY(uniqd_submit(workload->client, job, &ticket, &err));
    ALLOW(uniqd_collect(workload->client, -1, &done, &err), 0);
    require(done.ticket == ticket, "another job's ticket");
    *result = done.result;
    err = done.error;
    return done.status;
}

static uniqd_array bytes_of(uniqd_array steps) {
    steps.type = UNIQD_U8;
    steps.length *= sizeof(int32_t);
    return steps;
}

/* The part's steps as offsets into the bytes of all. Each run but the last ends in a text of one
 * byte, and the other texts are empty. */
static uniqd_array as_text(uniqd_array all, uniqd_array part, uniqd_array children[2]) {
    static const uniqd_field fields[] = {{.type = UNIQD_TEXT}, {.type = UNIQD_OFFSETS}};
    static const uniqd_record record = {sizeof(uint32_t), COUNT_OF(fields), fields};
    children[0] = bytes_of(all);
    children[1] = part;
    return uniqd_zip(&record, children);
}

static uint64_t count_different_texts(const struct workload *workload, struct job_choice choice) {
    const uint8_t *bytes = workload->steps[IN_HOST].data;
    bool is_seen[UINT8_MAX + 1] = {0};
    uint64_t count = 1;
    for (uint64_t i = choice.first; i + 1 < choice.first + choice.runs; is_seen[bytes[i++]] = true)
        count += !is_seen[bytes[i]];
    return count;
}

/* None is missing, since the mask is each step's highest byte. */
static uniqd_array as_nullable(uniqd_array part, uniqd_array children[2]) {
    static const uniqd_field fields[] = {{.type = UNIQD_I32}, {NULL, UNIQD_MISSING, 4, 0}};
    static const uniqd_record record = {2 * sizeof(int32_t), COUNT_OF(fields), fields};
    children[0] = part;
    children[1] = uniqd_strided(uniqd_subarray(bytes_of(part), sizeof(int32_t) - 1, UINT64_MAX),
                                part.length, sizeof(int32_t));
    children[1].type = UNIQD_BOOL;
    return uniqd_zip(&record, children);
}

/* The compactions all write one value for each run, and have one element more to leave alone. */
static uniqd_job job_for(const struct workload *workload, struct job_choice choice,
                         uniqd_array output, uniqd_array children[2]) {
    const uint64_t start = choice.first * STEP, length = choice.runs * STEP;
    const uniqd_predicate is_last =
        uniqd_compare(UNIQD_EQ, uniqd_uint(choice.first + choice.runs - 1));
    static const uniqd_operation operations[WORKLOAD_OPS] = {
        [WORK_COUNT] = UNIQD_OP_COUNT,       [WORK_FIND] = UNIQD_OP_FIND,
        [WORK_EQUAL] = UNIQD_OP_EQUAL,       [WORK_EACH] = UNIQD_OP_COUNT,
        [WORK_TEXT] = UNIQD_OP_COUNT,        [WORK_TEXT_DISTINCT] = UNIQD_OP_DISTINCT,
        [WORK_TEXT_SET] = UNIQD_OP_COUNT,    [WORK_RUNS] = UNIQD_OP_UNIQUE_COUNT,
        [WORK_UNIQUE] = UNIQD_OP_UNIQUE,     [WORK_SELECT] = UNIQD_OP_SELECT,
        [WORK_DISTINCT] = UNIQD_OP_DISTINCT, [WORK_ROWS] = UNIQD_OP_UNIQUE,
        [WORK_HASHED] = UNIQD_OP_DISTINCT,   [WORK_SET] = UNIQD_OP_SELECT,
        [WORK_NULLABLE] = UNIQD_OP_UNIQUE,   [WORK_WHOLE_ROWS] = UNIQD_OP_DISTINCT};
    uniqd_job job = UNIQD_JOB(.operation = operations[choice.op], .on = choice.on,
                              .input = uniqd_subarray(workload->steps[choice.kind], start, length));
    if (choice.op == WORK_EACH) {
        children[0] = job.input;
        children[1] = uniqd_subarray(workload->steps[IN_HOST], start, length);
        job.input = uniqd_each(children, 2);
        job.predicate = is_last;
    }
    if (choice.op >= WORK_TEXT && choice.op <= WORK_TEXT_SET)
        job.input = as_text(workload->steps[choice.kind], job.input, children);
    if (choice.op == WORK_TEXT) job.predicate = uniqd_where("x != ''");
    if (choice.op == WORK_NULLABLE) {
        job.carry = job.input;
        job.carried = output;
        job.input = as_nullable(job.input, children);
        return job;
    }
    if (choice.op == WORK_WHOLE_ROWS) {
        job.whole_rows = true;
        job.row_length = 1;
    }
    if (choice.op <= WORK_FIND) job.predicate = is_last;
    if (choice.op == WORK_EQUAL)
        job.other = uniqd_subarray(workload->steps[IN_HOST], start, length);
    if (choice.op >= WORK_UNIQUE) job.output = output;
    if (choice.op == WORK_ROWS || choice.op == WORK_HASHED) job.row_length = STEP;
    if (choice.op == WORK_HASHED) {
        job.unsorted = true;
        job.min_count = STEP;
    }
    if (choice.op == WORK_SET || choice.op == WORK_TEXT_SET) job.set = job.input;
    if (choice.op == WORK_SELECT) job.predicate = uniqd_where("x * x >= x");
    if (job.operation == UNIQD_OP_SELECT || job.whole_rows)
        job.input = uniqd_strided(job.input, choice.runs, STEP * sizeof(int32_t));
    return job;
}

static void check_answer(const struct workload *workload, struct job_choice choice,
                         uniqd_result result, const int32_t *output) {
    if (choice.op == WORK_COUNT) require(result.count == STEP, "count");
    if (choice.op == WORK_FIND) require(result.index == (choice.runs - 1) * STEP, "find");
    if (choice.op == WORK_EQUAL) require(result.equal, "equal");
    if (choice.op == WORK_EACH) require(result.count == 2 * STEP, "count of many arrays");
    if (choice.op == WORK_TEXT) require(result.count == choice.runs - 1, "count of text");
    if (choice.op == WORK_TEXT_DISTINCT)
        require(result.count == count_different_texts(workload, choice), "distinct of text");
    if (choice.op == WORK_TEXT_SET)
        require(result.count == choice.runs * STEP - 1, "a set of text");
    if (choice.op >= WORK_RUNS) require(result.count == choice.runs, "the number of runs");
    require(choice.on == UNIQD_ON_AUTO || result.ran_on == choice.on, "the place");
    if (choice.op < WORK_UNIQUE) return;
    for (uint64_t i = 0; i < choice.runs; i++)
        require(output[i] == (int32_t)(choice.first + i), "a compacted value");
    require(output[choice.runs] == -1, "a write past the count");
}

uniqd_status workload_run(struct workload *workload, struct job_choice choice) {
    const uniqd_array output = uniqd_subarray(
        workload->outputs[choice.kind == IN_HOST ? IN_HOST : IN_SHARED], 0, choice.runs + 1);
    memset(output.data, 0xff, output.length * sizeof(int32_t));
    uniqd_array children[2];
    const uniqd_job job = job_for(workload, choice, output, children);
    uniqd_result result;
    const uniqd_status status = run_job(workload, choice, &job, &result);
    if (status == UNIQD_OK) check_answer(workload, choice, result, output.data);
    if (status == UNIQD_E_STALE || status == UNIQD_E_HANDLE)
        workload->steps[IN_RESIDENT] = (uniqd_array){0};
    return status;
}

uniqd_status workload_run_all(struct workload *workload, uniqd_place on) {
    for (enum workload_op op = 0; op < WORKLOAD_OPS; op++)
        for (enum array_kind kind = 0; kind < ARRAY_KINDS; kind++)
            TRY(workload_run(workload, whole_job(workload, op, kind, on)));
    return UNIQD_OK;
}

/* Not through the allocator that alloc_faults.c counts. */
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
