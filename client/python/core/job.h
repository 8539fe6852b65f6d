/* Running a job, and interrupting a long call. */
#pragma once

#include "client/python/core/core.h"

/* Whether a signal's handler or this thread's stop check has raised an exception. */
bool is_interrupted(void);

/* The context of should_stop(), for a call that has released the GIL. */
struct stop_poll {
    PyThreadState *thread;
    double next_check;
    bool has_raised;
};

bool should_stop(void *context);

bool add_job_calls(PyObject *module);
