/* One process of the demo: runs one job through uniqd, and prints the answer and where it ran.
 *
 *     uniqd-demo-client ADDRESS unique|count|equal payload|shared [FILE.npy]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uniqd.h>
#include <unistd.h>

#include "client/cli/formats/input.h" /* uniqctl's reader for .npy files */
#include "client/files/arrays/arrange.h"
#include "proto/util/error.h" /* TRY() returns a status that is not UNIQD_OK */

struct demo {
    uniqd_client *client;
    uniqd_array data, copy; /* two arrays with the same elements */
    uniqd_result result;
    char answer[96];
};

static uniqd_status unique(struct demo *demo, uniqd_error *err) {
    TRY(uniqd_unique(demo->client, demo->data, &demo->result, err));
    snprintf(demo->answer, sizeof demo->answer, "%" PRIu64 " of %" PRIu64 " elements are left",
             demo->result.count, demo->data.length);
    return UNIQD_OK;
}

static uniqd_status count(struct demo *demo, uniqd_error *err) {
    const uniqd_predicate not_zero = uniqd_compare(UNIQD_NE, uniqd_int(0));
    TRY(uniqd_count_if(demo->client, demo->data, not_zero, &demo->result, err));
    snprintf(demo->answer, sizeof demo->answer, "%" PRIu64 " of %" PRIu64 " elements are not zero",
             demo->result.count, demo->data.length);
    return UNIQD_OK;
}

/* Options go in a job. With this one, an array that holds a NaN still equals its copy. */
static uniqd_status equal(struct demo *demo, uniqd_error *err) {
    const uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = demo->data,
                                    .other = demo->copy, .equality = UNIQD_NANS_EQUAL);
    TRY(uniqd_run(demo->client, &job, &demo->result, err));
    snprintf(demo->answer, sizeof demo->answer, "the array %s its copy",
             demo->result.equal ? "equals" : "differs from");
    return UNIQD_OK;
}

/* Left to itself, uniqd scans host memory on the CPU, as that ends sooner than an upload would. */
static uniqd_status connect_to_gpu_if_any(const char *address, uniqd_client **out,
                                          uniqd_error *err) {
    uniqd_options options = {.size = sizeof options, .address = address};
    uniqd_client *scout;
    uniqd_report report;
    TRY(uniqd_connect(&options, &scout, err));
    const uniqd_status status = uniqd_get_report(scout, &report, err);
    uniqd_close(scout);
    TRY(status);
    options.on = report.no_gpu_reason[0] ? UNIQD_ON_CPU : UNIQD_ON_GPU;
    return uniqd_connect(&options, out, err);
}

/* A job on shared memory sends only a handle. Any other memory travels as a payload. */
static uniqd_status duplicate(uniqd_client *client, uniqd_array from, bool shared, uniqd_array *out,
                              uniqd_error *err) {
    const size_t bytes = from.length * uniqd_type_size(from.type);
    if (shared) {
        TRY(uniqd_alloc_shared(client, from.type, from.length, out, err));
    } else {
        *out = uniqd_view(from.type, malloc(bytes + 1), from.length);
        if (!out->data) return error_set(err, UNIQD_E_NOMEM, "no memory for %zu bytes", bytes);
    }
    if (bytes) memcpy(out->data, from.data, bytes);
    return UNIQD_OK;
}

/* Seven zeros, seven ones and so on up to nine, over and over. */
static uniqd_array make_sample(void) {
    enum { LENGTH = 700000 };
    static int32_t sample[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++) sample[i] = i / 7 % 10;
    return uniqd_view(UNIQD_I32, sample, LENGTH);
}

struct arguments {
    const char *address, *path;
    uniqd_status (*job)(struct demo *demo, uniqd_error *err);
    bool shared;
};

static bool parse_arguments(int argc, char **argv, struct arguments *out) {
    if (argc != 4 && argc != 5) return false;
    *out = (struct arguments){argv[1], argv[4], .shared = strcmp(argv[3], "shared") == 0};
    if (strcmp(argv[2], "unique") == 0) out->job = unique;
    if (strcmp(argv[2], "count") == 0) out->job = count;
    if (strcmp(argv[2], "equal") == 0) out->job = equal;
    return out->job && (out->shared || strcmp(argv[3], "payload") == 0);
}

static uniqd_status run(const struct arguments *arguments, struct input *file, struct demo *demo,
                        uniqd_error *err) {
    if (arguments->path) {
        TRY(input_open(arguments->path, &(struct read_options){0}, NULL, file, err));
        TRY(input_require_array(file, err));
        TRY(array_arrange(file->array, ORDER_C, err));
    }
    const uniqd_array source = arguments->path ? array_view(file->array) : make_sample();
    TRY(connect_to_gpu_if_any(arguments->address, &demo->client, err));
    TRY(duplicate(demo->client, source, arguments->shared, &demo->data, err));
    if (arguments->job == equal)
        TRY(duplicate(demo->client, source, arguments->shared, &demo->copy, err));
    return arguments->job(demo, err);
}

int main(int argc, char **argv) {
    struct arguments arguments;
    if (!parse_arguments(argc, argv, &arguments)) {
        fputs("Usage: uniqd-demo-client ADDRESS unique|count|equal payload|shared [FILE.npy]\n",
              stderr);
        return EXIT_FAILURE;
    }
    text_init();
    struct input file = {&(struct array){0}, .container = &(struct container){0}};
    struct demo demo = {0};
    uniqd_error err;
    const uniqd_status status = run(&arguments, &file, &demo, &err);
    if (status == UNIQD_OK) {
        printf("%-8d %-7s %-8s %-7s %s\n", getpid(), argv[2], argv[3],
               uniqd_place_name(demo.result.ran_on), demo.answer);
    } else {
        text_put(stderr, err.message);
        fputc('\n', stderr);
    }

    uniqd_close(demo.client); /* frees its shared arrays too */
    if (!arguments.shared) {
        free(demo.data.data);
        free(demo.copy.data);
    }
    array_release(file.array);
    container_close(file.container);
    return status == UNIQD_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
