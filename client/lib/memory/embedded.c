#include "client/lib/memory/embedded.h"

#include <stdatomic.h>

#include "kernels/cpu/cpu.h"
#include "proto/util/error.h"

static _Atomic(struct backend *) the_backend;

uniqd_status embedded_backend(struct backend **out, uniqd_error *err) {
    struct backend *backend = the_backend;
    if (!backend) {
        struct backend *opened;
        TRY(cpu_open((struct cpu_options){0}, &opened, err));
        if (atomic_compare_exchange_strong(&the_backend, &backend, opened)) backend = opened;
        else opened->ops->close(opened);
    }
    *out = backend;
    return UNIQD_OK;
}

void embedded_after_fork(void) {
    /* It cannot be closed; this keeps the child's leak checker from reporting it. */
    static struct backend *volatile abandoned __attribute__((unused));
    if (the_backend) abandoned = atomic_exchange(&the_backend, NULL);
}

uniqd_status embedded_run(const uniqd_job *job, struct task *opened, uniqd_result *out,
                          uniqd_error *err) {
    struct backend *backend;
    TRY(embedded_backend(&backend, err));
    const uniqd_status status = opened->job ? task_run(opened, backend, out, err)
                                            : task_run_on_host(job, backend, out, err);
    out->ran_on = UNIQD_ON_CALLER;
    return status;
}
