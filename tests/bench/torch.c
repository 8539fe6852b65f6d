#include "tests/bench/torch.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"
#include "proto/names.h"

enum { REPLY_BYTES = 256, REPLY_TIMEOUT_S = 120, CHILD_MEMFD = 3 };

/* The script is part of the program, so that the program can be copied alone. */
__asm__(".pushsection .rodata\n"
        "torch_script: .incbin \"" TORCH_SCRIPT "\"\n"
        ".byte 0\n"
        ".popsection");
extern char torch_script[] __attribute__((visibility("hidden")));

#define AS_TORCH_CALL(tag, name, operation, by_torch, ...) (by_torch) ? #tag : NULL,
static const char *const call_names[] = {CALLS(AS_TORCH_CALL)};

bool torch_has_call(enum call call) { return call_names[call]; }

/* Gives what follows "ok "; any other line says what went wrong. */
static uniqd_status await_reply(struct torch *torch, char line[REPLY_BYTES], const char **words,
                                uniqd_error *err) {
    if (!fgets(line, REPLY_BYTES, torch->link)) {
        torch_stop(torch); /* a late reply would pass for the next one */
        error_format(&torch->missing, "Python ended, or did not answer in %d s", REPLY_TIMEOUT_S);
        return error_set(err, UNIQD_E_LOST, "%s", torch->missing.message);
    }
    line[strcspn(line, "\n")] = '\0';
    *words = after_prefix(line, "ok ");
    return *words ? UNIQD_OK : error_set(err, UNIQD_E_DEVICE, "Python says: %s", line);
}

static uniqd_status await_ok(struct torch *torch, uniqd_error *err) {
    char line[REPLY_BYTES];
    const char *words;
    return await_reply(torch, line, &words, err);
}

/* Returns an errno. */
static int spawn(pid_t *pid, const char *device, int link, int memfd) {
    char *const arguments[] = {"python3", "-c", torch_script, (char *)device, NULL};
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure) return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, link, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!failure) failure = posix_spawn_file_actions_adddup2(&actions, memfd, CHILD_MEMFD);
    if (!failure) failure = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static uniqd_status start(struct torch *torch, const char *device, int memfd, uniqd_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket pair");
    const struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    torch->link = fdopen(ends[0], "r");
    const int failure = torch->link ? spawn(&torch->pid, device, ends[1], memfd) : errno;
    if (!torch->link) close(ends[0]);
    close(ends[1]);
    if (failure) return error_set(err, UNIQD_E_SYSTEM, "cannot run python3: %s", strerror(failure));

    char line[REPLY_BYTES];
    const char *version;
    TRY(await_reply(torch, line, &version, err));
    snprintf(torch->version, sizeof torch->version, "%s", version);
    return UNIQD_OK;
}

bool torch_start(struct torch *torch, const char *device, int memfd) {
    if (torch->pid || torch->missing.message[0]) return torch->pid;
    uniqd_error err;
    if (start(torch, device, memfd, &err) == UNIQD_OK) return true;
    torch_stop(torch);
    torch->missing = err;
    fprintf(stderr, "uniqd-bench: going on without PyTorch: %s\n", err.message);
    return false;
}

uniqd_status torch_load(struct torch *torch, const struct question *question, uniqd_error *err) {
    const uniqd_job *job = &question->job;
    dprintf(fileno(torch->link),
            "load {\"call\": \"%s\", \"value\": %" PRId64 ", \"rtol\": %.17g, \"atol\": %.17g, "
            "\"min_length\": %" PRIu64 ", \"row_length\": %" PRIu64 ", \"arrays\": {",
            call_names[question->call], job->predicate.value.as.i, job->rtol, job->atol,
            job->min_length, job->row_length);
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(job, role);
        if (!array) continue;
        dprintf(fileno(torch->link), "%s\"%s\": [\"%s\", %" PRIu64 ", %" PRIu64 "]",
                role == ROLE_INPUT ? "" : ", ", role_name(role), type_name(array->type),
                array->offset, array->length);
    }
    dprintf(fileno(torch->link), "}}\n");
    return await_ok(torch, err);
}

uniqd_status torch_run(struct torch *torch, struct answer *answer, double *us, uniqd_error *err) {
    char line[REPLY_BYTES], *time;
    const char *words;
    dprintf(fileno(torch->link), "run\n");
    TRY(await_reply(torch, line, &words, err));
    answer->number = strtoull(words, &time, 10);
    *us = strtod(time, NULL);
    return UNIQD_OK;
}

uniqd_status torch_store(struct torch *torch, uniqd_error *err) {
    dprintf(fileno(torch->link), "store\n");
    return await_ok(torch, err);
}

uniqd_status torch_begin_training(struct torch *torch, uniqd_error *err) {
    if (!torch->link) return error_set(err, UNIQD_E_LOST, "%s", torch->missing.message);
    dprintf(fileno(torch->link), "train\n");
    return await_ok(torch, err);
}

uniqd_status torch_end_training(struct torch *torch, double *step_us, uniqd_error *err) {
    char line[REPLY_BYTES];
    const char *words;
    dprintf(fileno(torch->link), "step_time\n");
    TRY(await_reply(torch, line, &words, err));
    *step_us = strtod(words, NULL);
    return UNIQD_OK;
}

void torch_stop(struct torch *torch) {
    if (torch->link) fclose(torch->link);
    if (torch->pid) {
        kill(torch->pid, SIGKILL); /* it has nothing to save, and takes a second to wind down */
        while (waitpid(torch->pid, NULL, 0) < 0 && errno == EINTR) continue;
    }
    torch->link = NULL;
    torch->pid = 0;
}
