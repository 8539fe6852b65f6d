#include "tests/bench/runner.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/measure.h"
#include "tests/bench/timing.h"

enum {
    ROW_TIMEOUT_S = 90, /* for each GiB of --bytes */
    GRACE_US = 5 * 1000 * 1000,
    POLL_US = 50 * 1000,
    MAX_FAILED_WORKERS = 3,
};

/* In memory that the worker shares with the process that watches it. */
struct progress {
    struct report report;
    atomic_size_t next;
    _Atomic uint64_t deadline;
    atomic_bool is_in_row;
    unsigned failed_workers; /* workers that have ended since a row last went well */
};

const char *selection_name(const struct row_selection *selection, size_t index) {
    if (index < selection->scenario_row_count) return selection->scenario_rows[index].name;
    return selection->rows[index - selection->scenario_row_count].name;
}

/* The worker */

struct worker {
    const struct row_selection *selection;
    struct progress *progress;
    struct python python;
    struct scenario_env env;
    struct bench_context bench;
};

static void start_python(struct worker *worker, const struct settings *settings) {
    const struct row_selection *selection = worker->selection;
    for (size_t i = worker->progress->next; i < selection_length(selection); i++) {
        if (i < selection->scenario_row_count)
            worker->python.wanted |= selection->scenario_rows[i].scenario->python;
        else
            worker->python.wanted |=
                modules_for(selection->rows[i - selection->scenario_row_count].route);
    }
    python_start(&worker->python, settings);
}

static uniqd_status run_row(struct worker *worker, size_t index, struct row_result *out,
                            uniqd_error *err) {
    const struct row_selection *selection = worker->selection;
    if (index < selection->scenario_row_count)
        return scenario_run(&worker->env, &selection->scenario_rows[index], out, err);
    env_close(&worker->env);
    const size_t first = index - selection->scenario_row_count;
    if (!worker->bench.is_open)
        TRY(bench_open(&worker->bench, selection->rows + first, selection->row_count - first, err));
    return measure(&worker->bench, &selection->rows[first], out, err);
}

/* Whether this process can go on. */
static bool take_next_row(struct worker *worker) {
    struct progress *progress = worker->progress;
    struct report *report = &progress->report;
    const char *name = selection_name(worker->selection, progress->next);
    const uint64_t gibibytes = divide_up(worker->bench.settings->large_bytes, GIB);
    struct row_result measured = {0};
    uniqd_error err;
    progress->deadline = deadline_after(gibibytes * ROW_TIMEOUT_S * 1000000);
    progress->is_in_row = true;
    report_begin_row(report, name);
    const uniqd_status status = run_row(worker, progress->next, &measured, &err);
    if (interrupted) return false;

    const uniqd_device_report *gpu_report =
        worker->bench.gpu_report ? worker->bench.gpu_report : worker->env.gpu_report;
    if (gpu_report) snprintf(report->gpu_name, sizeof report->gpu_name, "%s", gpu_report->name);
    progress->deadline = NO_DEADLINE; /* whoever reads our output may take its time */
    if (status == CANNOT_RUN_HERE) report_skip(report, name, &err);
    else report_row(report, name, &measured, status == UNIQD_OK ? NULL : &err);
    progress->is_in_row = false;
    progress->deadline = deadline_after(JOB_TIMEOUT_US);
    progress->next++;
    if (status == UNIQD_OK) progress->failed_workers = 0;
    if (status == UNIQD_OK || status == CANNOT_RUN_HERE) return true;
    if (worker->bench.is_open) return bench_works(&worker->bench);
    env_close(&worker->env);
    return progress->next <= worker->selection->scenario_row_count;
}

static void work(const struct row_selection *selection, const struct settings *settings,
                 struct progress *progress) {
    struct worker worker = {selection, progress,
                            .env = {.settings = settings, .python = &worker.python},
                            .bench = {.settings = settings, .python = &worker.python}};
    start_python(&worker, settings);
    while (progress->next < selection_length(selection) && take_next_row(&worker)) continue;
    python_stop(&worker.python);
    env_close(&worker.env);
    bench_close(&worker.bench);
}

/* The watcher */

static bool has_ended(pid_t pid) {
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

/* Ends all that the worker started too, and says what became of it. */
static void watch(pid_t worker, const struct progress *progress, uniqd_error *cause) {
    while (!has_ended(worker) && !interrupted && now_us() < progress->deadline) usleep(POLL_US);
    const bool hangs = !has_ended(worker);
    if (interrupted) kill(worker, SIGTERM);
    for (const uint64_t end = deadline_after(GRACE_US);
         interrupted && !has_ended(worker) && now_us() < end;)
        usleep(POLL_US);
    kill(-worker, SIGKILL);
    int status = 0;
    waitpid(worker, &status, 0);
    if (hangs) error_format(cause, "it did not end in time");
    else if (WIFSIGNALED(status)) error_format(cause, "it got signal %d", WTERMSIG(status));
    else error_format(cause, "it ended with status %d", WEXITSTATUS(status));
}

static void fail_next_row(const struct row_selection *selection, struct progress *progress,
                          const uniqd_error *reason) {
    report_row(&progress->report, selection_name(selection, progress->next++),
               &(struct row_result){0}, reason);
}

static void give_up_section(const struct row_selection *selection, struct progress *progress) {
    const uniqd_error reason = {"not tried, since the rows before it kept failing"};
    for (const char *rest; progress->next < selection_length(selection);) {
        rest = after_prefix(selection_name(selection, progress->next), progress->report.section);
        if (!rest || *rest != '/') break;
        fail_next_row(selection, progress, &reason);
    }
    progress->failed_workers = 0;
}

static uniqd_status run_worker(const struct row_selection *selection,
                               const struct settings *settings, struct progress *progress,
                               const char *folder, uniqd_error *err) {
    progress->deadline = NO_DEADLINE;
    progress->is_in_row = true;
    fflush(NULL);
    const pid_t pid = fork();
    if (pid < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot start a process");
    if (pid == 0) {
        setpgid(0, 0);
        signal(SIGTTOU, SIG_IGN); /* its new group may still write to the terminal */
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        setenv("TMPDIR", folder, true);
        work(selection, settings, progress);
        _exit(interrupted ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    setpgid(pid, pid);
    uniqd_error cause;
    watch(pid, progress, &cause);
    if (interrupted) return error_set(err, UNIQD_E_CANCELLED, "interrupted");
    if (progress->is_in_row) fail_next_row(selection, progress, &cause);
    if (++progress->failed_workers == MAX_FAILED_WORKERS) give_up_section(selection, progress);
    return UNIQD_OK;
}

static void interrupt(int signal) { interrupted = 1; }

uniqd_status run_selection(const struct row_selection *selection, const struct settings *settings,
                           struct report *report, uniqd_error *err) {
    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, NULL);

    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) return error_from_errno(err, UNIQD_E_NOMEM, "cannot map memory");
    progress->report = *report;
    char folder[FOLDER_BYTES];
    uniqd_status status = folder_make(folder, err);
    if (status == UNIQD_OK) chmod(folder, 0711); /* a second user must reach the daemon's socket */
    while (status == UNIQD_OK && progress->next < selection_length(selection))
        status = run_worker(selection, settings, progress, folder, err);
    folder_remove(folder);
    *report = progress->report;
    munmap(progress, sizeof *progress);
    return status;
}
