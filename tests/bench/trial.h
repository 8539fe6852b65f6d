/* One row while it is measured: its arrays in each contender's memory, and the checks that all
 * contenders agree. */
#pragma once

#include "proto/model/job.h"
#include "tests/bench/finding.h"
#include "tests/bench/rig.h"

struct trial {
    struct rig *rig;
    const struct row *row;
    struct finding *out;
    const struct peer_side *side;
    struct question question; /* with its job in the source arena, as one tile */

    /* The first to answer, and the first to give outputs, which everyone must agree with. */
    const char *referee, *outputs_referee;
    struct answer answer;
    uint64_t digests[ROLE_COUNT];
};

/* Makes the row's data. */
uniqd_status trial_begin(struct rig *rig, const struct row *row, struct finding *out,
                         struct trial *trial, uniqd_error *err);

/* The row's job with its arrays in that arena. */
uniqd_job job_in(const struct row *row, uniqd_array arena);

/* Such a job works on the copy of its input that trial_wipe() leaves in its output. */
static inline bool trial_is_in_place(const struct trial *trial) {
    return trial->question.call == CALL_UNIQUE_IN_PLACE;
}

enum part { INPUTS, OUTPUTS };

/* Copies the inputs, or what the answer says is in the outputs. */
uniqd_status trial_move(const struct trial *trial, enum part part, const uniqd_job *from,
                        const uniqd_job *to, uniqd_error *err);

/* Spoils the outputs, so that what is checked is what a timed run wrote. */
uniqd_status trial_wipe(const struct trial *trial, const uniqd_job *job, uniqd_error *err);

/* Each notes the first disagreement in the finding. */
void trial_check_answer(struct trial *trial, const char *who, const struct answer *answer);
uniqd_status trial_check_outputs(struct trial *trial, const char *who, const uniqd_job *job,
                                 uniqd_error *err);
