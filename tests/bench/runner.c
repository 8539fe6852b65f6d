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
    FAREWELL_US = 5 * 1000 * 1000,
    POLL_US = 50 * 1000,
    MAX_SETBACKS_IN_A_ROW = 3,
};

/* In memory that the worker shares with the process that watches it. */
struct progress {
    struct report report;
    atomic_size_t next;
    _Atomic uint64_t deadline;
    atomic_bool is_in_row;
    unsigned setbacks; /* workers that have ended since a row last went well */
};

const char *agenda_name(const struct agenda *agenda, size_t index) {
    if (index < agenda->study_row_count) return agenda->study_rows[index].name;
    return agenda->rows[index - agenda->study_row_count].name;
}

/* The worker */

struct worker {
    const struct agenda *agenda;
    struct progress *progress;
    struct python python;
    struct lab lab;
    struct rig rig;
};

static void start_python(struct worker *worker, const struct settings *settings) {
    const struct agenda *agenda = worker->agenda;
    for (size_t i = worker->progress->next; i < agenda_length(agenda); i++) {
        if (i < agenda->study_row_count)
            worker->python.wanted |= agenda->study_rows[i].study->python;
        else worker->python.wanted |= modules_for(agenda->rows[i - agenda->study_row_count].route);
    }
    python_start(&worker->python, settings);
}

static uniqd_status run_row(struct worker *worker, size_t index, struct finding *out,
                            uniqd_error *err) {
    const struct agenda *agenda = worker->agenda;
    if (index < agenda->study_row_count)
        return study_run(&worker->lab, &agenda->study_rows[index], out, err);
    lab_close(&worker->lab);
    const size_t first = index - agenda->study_row_count;
    if (!worker->rig.is_open)
        TRY(rig_open(&worker->rig, agenda->rows + first, agenda->row_count - first, err));
    return measure(&worker->rig, &agenda->rows[first], out, err);
}

/* Whether this process can go on. */
static bool take_next_row(struct worker *worker) {
    struct progress *progress = worker->progress;
    struct report *report = &progress->report;
    const char *name = agenda_name(worker->agenda, progress->next);
    const uint64_t gibibytes = divide_up(worker->rig.settings->large_bytes, GIB);
    struct finding finding = {0};
    uniqd_error err;
    progress->deadline = deadline_after(gibibytes * ROW_TIMEOUT_S * 1000000);
    progress->is_in_row = true;
    report_begin_row(report, name);
    const uniqd_status status = run_row(worker, progress->next, &finding, &err);
    if (interrupted) return false;

    const uniqd_device_report *card = worker->rig.card ? worker->rig.card : worker->lab.card;
    if (card) snprintf(report->card, sizeof report->card, "%s", card->name);
    progress->deadline = NO_DEADLINE; /* whoever reads our output may take its time */
    if (status == CANNOT_RUN_HERE) report_skip(report, name, &err);
    else report_row(report, name, &finding, status == UNIQD_OK ? NULL : &err);
    progress->is_in_row = false;
    progress->deadline = deadline_after(JOB_TIMEOUT_US);
    progress->next++;
    if (status == UNIQD_OK) progress->setbacks = 0;
    if (status == UNIQD_OK || status == CANNOT_RUN_HERE) return true;
    if (worker->rig.is_open) return rig_works(&worker->rig);
    lab_close(&worker->lab);
    return progress->next <= worker->agenda->study_row_count;
}

static void work(const struct agenda *agenda, const struct settings *settings,
                 struct progress *progress) {
    struct worker worker = {agenda, progress,
                            .lab = {.settings = settings, .python = &worker.python},
                            .rig = {.settings = settings, .python = &worker.python}};
    start_python(&worker, settings);
    while (progress->next < agenda_length(agenda) && take_next_row(&worker)) continue;
    python_stop(&worker.python);
    lab_close(&worker.lab);
    rig_close(&worker.rig);
}

/* The watcher */

static bool has_ended(pid_t pid) {
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

/* Ends all that the worker started too, and says what became of it. */
static void watch(pid_t worker, const struct progress *progress, uniqd_error *fate) {
    while (!has_ended(worker) && !interrupted && now_us() < progress->deadline) usleep(POLL_US);
    const bool hangs = !has_ended(worker);
    if (interrupted) kill(worker, SIGTERM);
    for (const uint64_t end = deadline_after(FAREWELL_US);
         interrupted && !has_ended(worker) && now_us() < end;)
        usleep(POLL_US);
    kill(-worker, SIGKILL);
    int status = 0;
    waitpid(worker, &status, 0);
    if (hangs) error_format(fate, "it did not end in time");
    else if (WIFSIGNALED(status)) error_format(fate, "it got signal %d", WTERMSIG(status));
    else error_format(fate, "it ended with status %d", WEXITSTATUS(status));
}

static void fail_next_row(const struct agenda *agenda, struct progress *progress,
                          const uniqd_error *reason) {
    report_row(&progress->report, agenda_name(agenda, progress->next++), &(struct finding){0},
               reason);
}

static void give_up_section(const struct agenda *agenda, struct progress *progress) {
    const uniqd_error reason = {"not tried, since the rows before it kept failing"};
    for (const char *rest; progress->next < agenda_length(agenda);) {
        rest = after_prefix(agenda_name(agenda, progress->next), progress->report.section);
        if (!rest || *rest != '/') break;
        fail_next_row(agenda, progress, &reason);
    }
    progress->setbacks = 0;
}

static uniqd_status run_worker(const struct agenda *agenda, const struct settings *settings,
                               struct progress *progress, const char *folder, uniqd_error *err) {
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
        work(agenda, settings, progress);
        _exit(interrupted ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    setpgid(pid, pid);
    uniqd_error fate;
    watch(pid, progress, &fate);
    if (interrupted) return error_set(err, UNIQD_E_CANCELLED, "interrupted");
    if (progress->is_in_row) fail_next_row(agenda, progress, &fate);
    if (++progress->setbacks == MAX_SETBACKS_IN_A_ROW) give_up_section(agenda, progress);
    return UNIQD_OK;
}

static void interrupt(int signal) { interrupted = 1; }

uniqd_status run_agenda(const struct agenda *agenda, const struct settings *settings,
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
    while (status == UNIQD_OK && progress->next < agenda_length(agenda))
        status = run_worker(agenda, settings, progress, folder, err);
    folder_remove(folder);
    *report = progress->report;
    munmap(progress, sizeof *progress);
    return status;
}
