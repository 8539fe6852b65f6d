#include "tests/bench/python.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/model/job.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/folder.h"

enum { LINE_BYTES = 2048, REPLY_TIMEOUT_S = 60, MAX_STARTS = 3 };

/* Its program is a zip file within ours, so that ours can be copied alone. */
__asm__(".pushsection .rodata\n"
        "python_zip: .incbin \"" PYTHON_ZIP "\"\n"
        "python_zip_end:\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const char python_zip[], python_zip_end[];

unsigned modules_for(const struct bench_route *route) {
    if (route->caller == FROM_SHELL) return NUMPY;
    if (route->form && (route->caller == FROM_C || route->form == STEP_FIRST_CALL)) return 0;
    if (route->on == UNIQD_ON_AUTO) return NUMPY | PANDAS | PYTORCH | CUPY;
    return route->on == UNIQD_ON_GPU ? NUMPY | PYTORCH | CUPY : NUMPY | PANDAS;
}

const char *const *python_peers(const struct bench_route *route, uniqd_place place) {
    static const char *const on_gpu[] = {"PyTorch bincount", "PyTorch", "PyTorch nonzero",
                                         "CuPy bincount",    "CuPy",    NULL};
    static const char *const on_cpu[] = {"NumPy bincount", "NumPy", "pandas", NULL};
    static const char *const engines[] = {"Polars", "DuckDB", "Arrow", NULL};
    static const char *const all[] = {"NumPy bincount", "NumPy",  "Polars", "DuckDB",
                                      "Arrow",          "pandas", NULL};
    static const char *const on_files[] = {"Polars script", "DuckDB script", "Arrow script",
                                           "NumPy script",  "cmp",           NULL};
    if (route->caller == FROM_SHELL) return on_files;
    if (place == UNIQD_ON_GPU) return on_gpu;
    if (route->caller == FROM_C) return on_cpu;
    return route->has_only_engine_peers ? engines : all;
}

bool python_peer_is_engine(const char *who) {
    return after_prefix(who, "Polars") || after_prefix(who, "DuckDB") || after_prefix(who, "Arrow");
}

/* The process */

static void become_python(const struct python *python, int link, const char *programs) {
    const char *chosen = getenv("PYTHON"), *program = chosen && *chosen ? chosen : "python3";
    const int zip = memfd_create("program", 0), memory = dup(python->memfd);
    const ssize_t size = python_zip_end - python_zip;
    char zip_path[32], memory_number[16], modules[16];
    snprintf(zip_path, sizeof zip_path, "/proc/%d/fd/%d", getpid(), zip);
    snprintf(memory_number, sizeof memory_number, "%d", memory);
    snprintf(modules, sizeof modules, "%u", python->wanted);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(link, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (write(zip, python_zip, size) == size)
        execlp(program, program, "-B", zip_path, memory_number, modules, programs, NULL);
    _exit(EXIT_FAILURE);
}

static uniqd_status spawn(struct python *python, uniqd_error *err) {
    char programs[PATH_MAX];
    TRY(sibling_path("", programs, err));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket pair");
    const struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    python->starts++;
    python->link = fdopen(ends[0], "r");
    const pid_t pid = python->link ? fork() : -1;
    if (pid == 0) become_python(python, ends[1], programs);
    if (pid < 0) error_format_errno(err, "cannot start Python");
    if (!python->link) close(ends[0]);
    close(ends[1]);
    python->pid = MAX(pid, 0);
    return pid > 0 ? UNIQD_OK : UNIQD_E_SYSTEM;
}

void python_start(struct python *python, const struct settings *settings) {
    error_format(&python->missing, "left out by --no-python");
    if (settings->no_python || !python->wanted) return;
    python->memfd = memfd_create("arrays", MFD_CLOEXEC);
    if (python->memfd < 0) error_format_errno(&python->missing, "cannot make a memfd");
    else spawn(python, &python->missing);
}

void python_stop(struct python *python) {
    if (python->link) fclose(python->link);
    if (python->pid) {
        kill(python->pid, SIGKILL); /* it has nothing to save, and takes a second to wind down */
        while (waitpid(python->pid, NULL, 0) < 0 && errno == EINTR) continue;
    }
    python->link = NULL;
    python->pid = 0;
}

uniqd_status python_map_memory(struct python *python, uint64_t bytes, uniqd_error *err) {
    if (!python->starts) return UNIQD_OK;
    void *memory = ftruncate(python->memfd, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, python->memfd, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot map memory for Python");
    python->memory = memory;
    return UNIQD_OK;
}

/* Requests, each a line of JSON that gets one back */

static bool exchange(struct python *python, const json_t *request, char line[LINE_BYTES]) {
    const size_t size = json_dumpb(request, line, LINE_BYTES - 1, 0);
    if (!size || size >= LINE_BYTES) return false;
    line[size] = '\n';
    return send(fileno(python->link), line, size + 1, MSG_NOSIGNAL) == (ssize_t)size + 1 &&
           fgets(line, LINE_BYTES, python->link);
}

static uniqd_status status_in(const json_t *reply, uniqd_error *err) {
    static const struct {
        const char *key;
        uniqd_status status;
    } failure_keys[] = {
        {"lacks", UNIQD_E_NOT_FOUND}, {"missing", UNIQD_E_UNAVAILABLE}, {"error", UNIQD_E_DEVICE}};
    if (!reply) return error_set(err, UNIQD_E_PROTOCOL, "Python's reply is not JSON");
    for (size_t i = 0; i < COUNT_OF(failure_keys); i++) {
        const char *text = json_string_value(json_object_get(reply, failure_keys[i].key));
        if (text) return error_set(err, failure_keys[i].status, "%s", text);
    }
    return UNIQD_OK;
}

/* Takes the request over. The reply lasts until the next. */
static uniqd_status ask(struct python *python, json_t *request, json_t **out, uniqd_error *err) {
    static json_t *reply;
    char line[LINE_BYTES];
    if (!python->pid && python->starts && python->starts < MAX_STARTS)
        spawn(python, &python->missing);
    const bool ran = python->pid, answered = ran && exchange(python, request, line);
    json_decref(request);
    if (!answered) {
        python_stop(python); /* a late reply would pass for the next one */
        if (ran) error_format(&python->missing, "Python did not start, ended, or hung");
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s", python->missing.message);
    }
    json_decref(reply);
    reply = json_loads(line, 0, NULL);
    if (out) *out = reply;
    return status_in(reply, err);
}

static json_t *command_to(const char *who, const char *name) {
    return json_pack("{ss ss}", "do", name, "who", who);
}

static double number_in(const json_t *reply, const char *key) {
    return json_number_value(json_object_get(reply, key));
}

static const char *text_in(const json_t *reply, const char *key) {
    const char *text = json_string_value(json_object_get(reply, key));
    return text ? text : "";
}

/* A record is so many numbers of one type. */
static json_t *describe_arrays(const uniqd_job *job) {
    json_t *arrays = json_object();
    FOR_EACH_ROLE_IN (role, job_roles(job)) {
        const uniqd_array *array = job_array(job, role);
        const uniqd_field *field = array->record ? array->record->fields : NULL;
        json_object_set_new(
            arrays, role_name(role),
            json_pack("{ss sI sI sI si sb}", "type", type_name(field ? field->type : array->type),
                      "offset", (json_int_t)array->offset, "length", (json_int_t)array->length,
                      "step", (json_int_t)MAX(array->stride / element_size(array), 1), "width",
                      field ? (int)field->count : 1, "is_output", role_is_written(role)));
    }
    return arrays;
}

#define AS_CALL_TAG(tag, ...) #tag,

static json_t *describe(const char *row, const struct peer_query *query) {
    static const char *const tags[] = {CALLS(AS_CALL_TAG)};
    const uniqd_job *job = &query->job;
    return json_pack("{ss ss sI si si sf sf sI sI si si sb so}", "row", row, "call",
                     tags[query->call], "value", (json_int_t)job->predicate.value.as.i, "divisor",
                     query->divisor, "above", MULTIPLES_ABOVE, "rtol", job->rtol, "atol", job->atol,
                     "min_length", (json_int_t)job->min_length, "row_length",
                     (json_int_t)job->row_length, "dense_keys",
                     query->keys_dense ? (int)query->keys : 0, "graph_calls", GRAPH_CALLS,
                     "unsorted", job->unsorted, "arrays", describe_arrays(job));
}

void python_expect(struct python *python, const char *row, const struct peer_query *query) {
    ask(python, json_pack("{ss so}", "do", "expect", "job", describe(row, query)), NULL, NULL);
}

uniqd_status python_choose(struct python *python, const struct python_job *job, char *version,
                           size_t size, uniqd_error *err) {
    json_t *reply;
    TRY(ask(python,
            json_pack("{ss ss si ss so}", "do", "choose", "who", job->who, "ordinal", job->ordinal,
                      "address", job->address, "job", describe(job->row, job->query)),
            &reply, err));
    snprintf(version, size, "%s", text_in(reply, "version"));
    return UNIQD_OK;
}

uniqd_status python_load(struct python *python, const char *who, uniqd_error *err) {
    return ask(python, command_to(who, "load"), NULL, err);
}

uniqd_status python_run(struct python *python, const char *who, struct python_result *out,
                        uniqd_error *err) {
    json_t *reply;
    TRY(ask(python, command_to(who, "run"), &reply, err));
    *out = (struct python_result){
        .answer = {(uint64_t)number_in(reply, "number"),
                   {(uint64_t)number_in(reply, "index"),
                    (uint64_t)number_in(reply, "max_abs_index"),
                    (uint64_t)number_in(reply, "max_rel_index"), number_in(reply, "max_abs"),
                    number_in(reply, "max_rel")}},
        .us = number_in(reply, "us")};
    place_from_name(text_in(reply, "ran_on"), &out->ran_on);
    return UNIQD_OK;
}

uniqd_status python_store(struct python *python, const char *who, const uniqd_job *job,
                          uint64_t answer, uniqd_error *err) {
    json_t *lengths;
    TRY(ask(python, command_to(who, "store"), &lengths, err));
    FOR_EACH_ROLE_IN (role, job_roles(job))
        if (role_is_written(role) &&
            number_in(lengths, role_name(role)) !=
                (double)job_written(job, &(uniqd_result){.count = answer}, role))
            return error_set(err, UNIQD_E_INVALID, "its %s has the wrong length", role_name(role));
    return UNIQD_OK;
}

uniqd_status python_begin_training(struct python *python, int ordinal, uniqd_error *err) {
    return ask(python, json_pack("{ss si}", "do", "train", "ordinal", ordinal), NULL, err);
}

uniqd_status python_end_training(struct python *python, double *step_us, uniqd_error *err) {
    json_t *reply;
    TRY(ask(python, json_pack("{ss}", "do", "stop_training"), &reply, err));
    *step_us = number_in(reply, "us");
    return UNIQD_OK;
}

uniqd_status python_run_task(struct python *python, const struct python_task *task,
                             const struct settings *settings, struct row_result *row,
                             struct task_findings *out, uniqd_error *err) {
    json_t *reply;
    TRY(ask(python,
            json_pack("{ss ss ss si ss sI sI si}", "do", "task", "name", task->name, "variant",
                      task->variant, "ordinal", task->ordinal, "address", task->address,
                      "large_bytes", (json_int_t)settings->large_bytes, "seed",
                      (json_int_t)(settings->seed & INT64_MAX), "repetitions",
                      (int)settings->repetitions),
            &reply, err));
    *out = (struct task_findings){.bytes = number_in(reply, "bytes"),
                                  .reading_us = number_in(reply, "reading_us"),
                                  .taken_mib = number_in(reply, "taken_mib")};
    row->ours_us = number_in(reply, "us");
    place_from_name(text_in(reply, "ran_on"), &row->ran_on);
    error_format(&row->wrong, "%s", text_in(reply, "wrong"));
    const json_t *peers = json_object_get(reply, "peers");
    for (size_t i = 0; i < json_array_size(peers); i++) {
        const json_t *peer = json_array_get(peers, i);
        row_result_add_peer(row, text_in(peer, "name"), text_in(peer, "version"),
                            (unsigned)number_in(peer, "threads"), number_in(peer, "us"));
    }
    return UNIQD_OK;
}
