/* Counts of short texts that are resident, with their coding. No peer has text on a GPU, so a plain
 * loop over the keys that the texts spell checks the answer. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/parallel.h"
#include "tests/bench/scenario.h"
#include "tests/bench/timing.h"

/* The length is for large arrays of 1 GiB. */
enum { USUAL_LENGTH = 100 * 1000 * 1000, TARGET_US = 10000, MAX_ON_CPU = 1 << 22 };
/* A letter spells four bits, so the shortest text tells any key from the others. */
enum { SHORTEST = 5, MAX_KEYS = 1 << 4 * SHORTEST, LENGTHS = 8 };

static const struct {
    const char *name;
    struct pattern keys;
} rows[] = {{"few", {.run_length = 1, .keys = 1000}},
            {"zipf", {.run_length = 1, .keys = MAX_KEYS / 2, .frequencies = ZIPF_KEYS}}};

struct texts {
    uint64_t length;
    uint32_t *keys;
    uint32_t *offsets;
    char *bytes;
    uint64_t *tally; /* of each key */
};

struct counting {
    const struct scenario_env *env;
    uniqd_job job;
    uniqd_result result;
};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "counts/%s", rows[row].name);
}

static void spell(void *context, uint64_t begin, uint64_t end) {
    const struct texts *texts = context;
    for (uint64_t i = begin; i < end; i++) {
        uint32_t rest = texts->keys[i];
        for (uint32_t at = texts->offsets[i]; at < texts->offsets[i + 1]; at++, rest >>= 4)
            texts->bytes[at] = (char)('a' + rest % 16);
    }
}

static uniqd_status make_texts(struct texts *texts, struct pattern pattern, uint64_t seed,
                               uniqd_error *err) {
    const uint64_t length = texts->length;
    texts->keys = calloc(length, sizeof *texts->keys);
    texts->offsets = calloc(length + 1, sizeof *texts->offsets);
    texts->bytes = malloc(length * (SHORTEST + LENGTHS));
    texts->tally = calloc(MAX_KEYS, sizeof *texts->tally);
    if (!texts->keys || !texts->offsets || !texts->bytes || !texts->tally)
        return error_set(err, UNIQD_E_NOMEM, "no memory for the texts");
    const uniqd_array keys = uniqd_view(UNIQD_U32, texts->keys, length);
    data_fill(&keys, pattern, seed);
    for (uint64_t i = 0; i < length; i++) {
        texts->offsets[i + 1] = texts->offsets[i] + SHORTEST + texts->keys[i] % LENGTHS;
        texts->tally[texts->keys[i]]++;
    }
    parallel_for(length, spell, texts);
    return UNIQD_OK;
}

static uniqd_status upload(const struct texts *texts, struct counting *counting, uniqd_error *err) {
    uniqd_client *client = counting->env->client;
    uniqd_job *job = &counting->job;
    const uniqd_column column = {
        .values = uniqd_view(UNIQD_U8, texts->bytes, texts->offsets[texts->length]),
        .offsets = uniqd_view(UNIQD_U32, texts->offsets, texts->length + 1)};
    uniqd_array zip;
    TRY(uniqd_zip_columns(&column, 1, texts->length, &zip, err));
    const uniqd_status status = uniqd_upload(client, zip, job->on, &job->input, err);
    uniqd_zip_free(zip);
    TRY(status);
    TRY(uniqd_alloc_resident(client, UNIQD_I64, MAX_KEYS, job->on, &job->counts, err));
    return uniqd_alloc_resident(client, UNIQD_I64, MAX_KEYS, job->on, &job->indices, err);
}

static uniqd_status count(void *context, uniqd_error *err) {
    struct counting *counting = context;
    return uniqd_run(counting->env->client, &counting->job, &counting->result, err);
}

/* Each count uses up its key's tally, so none can come twice. */
static uniqd_status check(const struct texts *texts, const struct counting *counting,
                          uniqd_error *wrong, uniqd_error *err) {
    static int64_t counts[MAX_KEYS], firsts[MAX_KEYS];
    uniqd_client *client = counting->env->client;
    TRY(uniqd_copy(client, counting->job.counts, UNIQD_VIEW(counts, MAX_KEYS), err));
    TRY(uniqd_copy(client, counting->job.indices, UNIQD_VIEW(firsts, MAX_KEYS), err));
    uint64_t total = 0;
    for (uint64_t i = 0; i < counting->result.count; i++) {
        const bool is_index = (uint64_t)firsts[i] < texts->length;
        uint64_t *tally = &texts->tally[texts->keys[is_index ? firsts[i] : 0]];
        if (!is_index || !*tally || (uint64_t)counts[i] != *tally)
            error_format(wrong, "the text at %" PRId64 " has the count %" PRId64 ", not %" PRIu64,
                         firsts[i], counts[i], *tally);
        total += *tally;
        *tally = 0;
    }
    if (total != texts->length)
        error_format(wrong, "it counted %" PRIu64 " of %" PRIu64 " texts", total, texts->length);
    return UNIQD_OK;
}

static uniqd_status measure(struct counting *counting, struct texts *texts, struct pattern pattern,
                            struct row_result *out, uniqd_error *err) {
    const struct scenario_env *env = counting->env;
    TRY(make_texts(texts, pattern, env->settings->seed, err));
    const uint64_t bytes = texts->offsets[texts->length] + texts->length * sizeof *texts->offsets;
    TRY(env_find_floor(env, counting->job.on, bytes, out, err));
    TRY(upload(texts, counting, err));
    const struct timing_spec spec = {.step = count, .context = counting};
    TRY(time_median(&spec, env->settings->repetitions, &out->ours_us, err));
    out->ran_on = counting->result.ran_on;
    out->writes = true;
    row_result_add_figure(out, "million_texts", (double)texts->length / 1e6);
    row_result_add_figure(out, "different", (double)counting->result.count);
    if (env->gpu_report && texts->length == USUAL_LENGTH) row_result_set_target(out, TARGET_US);
    return check(texts, counting, &out->wrong, err);
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    const uint64_t length = divide_up(USUAL_LENGTH * MIN(env->settings->large_bytes, GIB), GIB);
    struct texts texts = {.length = env->gpu_report ? length : MIN(length, MAX_ON_CPU)};
    struct counting counting = {
        env, .job = UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .unsorted = true,
                              .on = env->gpu_report ? UNIQD_ON_GPU : UNIQD_ON_CPU)};
    const uniqd_status status = measure(&counting, &texts, rows[row].keys, out, err);
    const uniqd_array arrays[] = {counting.job.input, counting.job.counts, counting.job.indices};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        if (arrays[i].type) uniqd_free(env->client, arrays[i], NULL);
    free(texts.keys);
    free(texts.offsets);
    free(texts.bytes);
    free(texts.tally);
    return status;
}

const struct scenario text_scenario = {
    .name = "text",
    .row_count = COUNT_OF(rows),
    .name_row = name_row,
    .run = run,
};
