/* Times one row on both sides, and holds our answers against the peers'. */
#pragma once

#include "tests/bench/finding.h"
#include "tests/bench/rig.h"

/* *out starts zeroed. Fills as much of it as it came to know, even when it fails. */
uniqd_status measure(struct rig *rig, const struct row *row, struct finding *out, uniqd_error *err);

/* What a peer's answer to the job would be, given ours. */
struct answer answer_of(const uniqd_job *job, const uniqd_result *result);
