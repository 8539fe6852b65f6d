/* The Python process in which NumPy, pandas, PyTorch, CuPy, our package and whole commands are
 * timed. Its program is the folder python/, and arrays come and go through a memfd. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "tests/bench/peer.h"
#include "tests/bench/row_result.h"
#include "tests/bench/rows.h"
#include "tests/bench/settings.h"

enum module { NUMPY = 1, PANDAS = 2, PYTORCH = 4, CUPY = 8 };

/* What the route's rows import into the process that all rows share. */
unsigned modules_for(const struct bench_route *route);

/* Whether that peer in Python uses all cores. */
bool python_peer_is_engine(const char *who);

/* The route's peers in Python, the likely best first; ends with NULL. */
const char *const *python_peers(const struct bench_route *route, uniqd_place place);

struct python {
    unsigned wanted; /* modules, set before the start */
    pid_t pid;
    FILE *link; /* read through stdio, written through its descriptor */
    int memfd;
    void *memory; /* where arrays lie at their offsets */
    unsigned starts;
    uniqd_error missing; /* why there is no process */
};

/* Returns at once, while the modules load. Whatever goes wrong shows at the first use. */
void python_start(struct python *python, const struct settings *settings);
/* Accepts a zeroed struct. */
void python_stop(struct python *python);

/* Once, before any job. */
uniqd_status python_map_memory(struct python *python, uint64_t bytes, uniqd_error *err);

/* Tells of a job that the GPU's peers will be asked, so that they can compile for all at once. */
void python_expect(struct python *python, const char *row, const struct peer_query *query);

struct python_job {
    const char *who;
    const char *row;
    const struct peer_query *query;
    int ordinal;         /* of the GPU; -1 for none */
    const char *address; /* of the daemon */
};

/* Gives that implementation the job, which it keeps until python_store() or the next row.
 * UNIQD_E_NOT_FOUND if it has no such call, and UNIQD_E_UNAVAILABLE if it is missing here. */
uniqd_status python_choose(struct python *python, const struct python_job *job, char *version,
                           size_t size, uniqd_error *err);

/* Has it take its inputs from the memory. */
uniqd_status python_load(struct python *python, const char *who, uniqd_error *err);

struct python_result {
    struct peer_answer answer;
    double us; /* within Python, which leaves out our messages */
    uniqd_place ran_on;
};

uniqd_status python_run(struct python *python, const char *who, struct python_result *out,
                        uniqd_error *err);

/* Has it put the last answer's outputs in the memory, and fails unless they are as long as the
 * job's are after that answer. */
uniqd_status python_store(struct python *python, const char *who, const uniqd_job *job,
                          uint64_t answer, uniqd_error *err);

/* A training loop runs from the return of the first until the second, which gives its mean step.
 * UNIQD_E_UNAVAILABLE without PyTorch. */
uniqd_status python_begin_training(struct python *python, int ordinal, uniqd_error *err);
uniqd_status python_end_training(struct python *python, double *step_us, uniqd_error *err);

/* A whole task, which Python sets up, times beside its peers, and checks. */
struct python_task {
    const char *name, *variant;
    int ordinal;
    const char *address;
};

struct task_findings {
    double bytes;      /* that it must read and write */
    double reading_us; /* of its files, if it has any */
    double taken_mib;  /* from PyTorch's allocator, by our call */
};

/* Gives the row our time and place, what was wrong, and its peers, whose names last until the next
 * request. UNIQD_E_UNAVAILABLE if Python lacks what the task needs. */
uniqd_status python_run_task(struct python *python, const struct python_task *task,
                             const struct settings *settings, struct row_result *row,
                             struct task_findings *out, uniqd_error *err);
