#include "client/lib/memory/embedded.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "client/lib/memory/view.h"
#include "kernels/cpu/cpu.h"
#include "kernels/step.h"
#include "proto/model/children.h"
#include "proto/util/cgroup.h"
#include "proto/util/error.h"

/* Reading the CPU quota takes about 0.1 ms, which a process that only runs jobs too small for a
 * second thread is spared: those use a back end of one thread until the other is open. */
enum { SERIAL_JOB_BYTES = 16 * KIB };

/* The compare-and-swap in open_once(), which publishes each, pairs with the load there. */
static _Atomic(struct backend *) the_backend, serial_backend;

/* The number that a variable starts with, if a terminator or the end follows it; else 0. */
static unsigned long leading_number(const char *text, const char *terminators) {
    if (!text || !strchr(terminators, text[strspn(text, "0123456789")])) return 0;
    return strtoul(text, NULL, 10);
}

uniqd_status embedded_threads_setting(unsigned *out, uniqd_error *err) {
    const char *text = getenv("UNIQD_THREADS");
    const unsigned long threads = leading_number(text, "");
    if (text && *text && (!threads || threads > CPU_MAX_THREADS))
        return error_set(err, UNIQD_E_INVALID,
                         "UNIQD_THREADS is '%.40s', not a whole number from 1 to %d", text,
                         CPU_MAX_THREADS);
    *out = (unsigned)threads;
    return UNIQD_OK;
}

static uniqd_status choose_threads(unsigned *out, uniqd_error *err) {
    TRY(embedded_threads_setting(out, err));
    if (*out) return UNIQD_OK;
    const uint64_t cores = cpu_usable_cores(), quota = cgroup_core_limit("");
    *out = (unsigned)MAX(MIN(cores, quota), 1);
    /* It is set for other libraries too, so it only lowers the count, and a bad one is ignored. Of
     * a list, the first number is for the outermost level. */
    const unsigned long openmp = leading_number(getenv("OMP_NUM_THREADS"), ", ");
    if (openmp && openmp < *out) *out = (unsigned)openmp;
    return UNIQD_OK;
}

static uniqd_status open_once(_Atomic(struct backend *) *slot, struct backend **out,
                              uniqd_error *err) {
    if ((*out = *slot)) return UNIQD_OK;
    struct backend *opened;
    struct cpu_options options = {.threads = 1};
    if (slot == &the_backend) TRY(choose_threads(&options.threads, err));
    TRY(cpu_open(options, &opened, err));
    if (atomic_compare_exchange_strong(slot, out, opened)) *out = opened;
    else opened->ops->close(opened);
    return UNIQD_OK;
}

uniqd_status embedded_backend(struct backend **out, uniqd_error *err) {
    return open_once(&the_backend, out, err);
}

/* The child has none of the pool's threads. The serial back end has no thread or lock to lose. */
static void abandon_backend(void) {
    /* It cannot be closed; this keeps the child's leak checker from reporting it. */
    static struct backend *volatile abandoned __attribute__((unused));
    if (the_backend) abandoned = atomic_exchange(&the_backend, NULL);
}

/* At load time, since uniqd_parallel_for() starts the pool without any client. */
__attribute__((constructor)) static void register_fork_handler(void) {
    pthread_atfork(NULL, NULL, abandon_backend);
}

uniqd_status embedded_run(const uniqd_job *job, struct task *task, uniqd_result *out,
                          uniqd_error *err) {
    struct backend *backend;
    const bool is_serial = !the_backend && array_total_bytes(&job->input) <= SERIAL_JOB_BYTES;
    TRY(open_once(is_serial ? &serial_backend : &the_backend, &backend, err));
    const uniqd_status status =
        task->job ? task_run(task, backend, out, err) : task_run_on_host(job, backend, out, err);
    out->ran_on = UNIQD_ON_CALLER;
    return status;
}

uniqd_status embedded_pack(const uniqd_array *view, void *to, bool bypass_cache, uniqd_error *err) {
    const uint64_t bytes = packed_bytes(view);
    if (bytes <= SERIAL_JOB_BYTES && packed_in_place(view)) {
        if (bytes) memcpy(to, view_start(view), bytes);
        return UNIQD_OK;
    }
    if (bypass_cache && packed_in_place(view)) {
        struct backend *cpu;
        TRY(embedded_backend(&cpu, err));
        cpu_copy_uncached(cpu, to, view_start(view), bytes);
        return UNIQD_OK;
    }
    uniqd_job copy = {.operation = UNIQD_OP_COPY, .input = packed_source(view)};
    copy.output = packed_like(&copy.input);
    copy.output.data = to;
    return embedded_run(&copy, &(struct task){0}, &(uniqd_result){0}, err);
}
