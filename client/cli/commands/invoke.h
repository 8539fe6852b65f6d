/* One run of a command: connecting, opening what it names, and finding its answer. */
#pragma once

#include "client/cli/output/invocation.h"

/* For an invocation that has only a request and a style. */
uniqd_status invoke(struct invocation *call, uniqd_error *err);

/* Accepts one that failed, or was never invoked. */
void invocation_release(struct invocation *call);
