/* PyTorch as a peer: a Python process that starts at first use, and reads and writes a memfd. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "tests/bench/peer.h"

struct torch {
    pid_t pid;
    FILE *link; /* read through stdio, written through its descriptor */
    char version[64];
    uniqd_error missing; /* why it did not start; it is not tried again */
};

bool torch_has_call(enum call call);

/* Whether it runs, on PyTorch's device of that name. Says once on standard error why not. */
bool torch_start(struct torch *torch, const char *device, int memfd);

/* Takes the question's inputs from the memfd, where the arrays lie at their offsets. */
uniqd_status torch_load(struct torch *torch, const struct question *question, uniqd_error *err);

/* Answers it once. *us is the time within Python, which leaves out our messages. */
uniqd_status torch_run(struct torch *torch, struct answer *answer, double *us, uniqd_error *err);

/* Puts the last answer's outputs in the memfd. */
uniqd_status torch_store(struct torch *torch, uniqd_error *err);

/* A training loop runs from the return of the first until the second, which gives its mean step. */
uniqd_status torch_begin_training(struct torch *torch, uniqd_error *err);
uniqd_status torch_end_training(struct torch *torch, double *step_us, uniqd_error *err);

/* Accepts a zeroed struct. */
void torch_stop(struct torch *torch);
