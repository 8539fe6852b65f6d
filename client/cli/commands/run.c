#include "client/cli/commands/run.h"

#include <stdlib.h>

#include "client/cli/arrays/arrange.h"
#include "client/cli/commands/rows.h"
#include "client/cli/commands/windows.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* A first guess at what a job keeps: this many, or this part of a long input. */
enum { GUESSED_ELEMENTS = 1 << 16, GUESSED_PART = 64 };

uniqd_status run_prepare(struct invocation *call, uniqd_job *job, enum order order,
                         uniqd_error *err) {
    uniqd_array *const views[] = {
        [SOURCE_A] = &job->input, [SOURCE_B] = &job->other, [SOURCE_CARRY] = &job->carry};
    for (enum source source = 0; source < COUNT_OF(views); source++) {
        if (!request_source(&call->request, source)) continue;
        TRY(array_arrange(&call->inputs[source], order, err));
        *views[source] = array_view(&call->inputs[source]);
    }
    return rows_set(call, job, err);
}

uniqd_status run_job(struct invocation *call, const uniqd_job *job, uniqd_error *err) {
    const uniqd_status status =
        windows_run(call->client, job, call->inputs[SOURCE_A].name.text, &call->result, err);
    for (enum source source = 0; source < SOURCE_END; source++)
        TRY(memory_check_file(call->inputs[source].data, err));
    return status_has_result(status) ? UNIQD_OK : status;
}

uniqd_status run_attach_columns(struct answer *answer, uniqd_job *job, uint64_t room,
                                uniqd_error *err) {
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        const bool is_gathered = column_extent(column) == EXTENT_KEPT;
        TRY(column_reserve(column, is_gathered ? room : job_min_capacity(job, column->role), err));
        *job_field(job, column->role) = array_view(&column->array);
    }
    return UNIQD_OK;
}

static uniqd_place place_asked(const struct invocation *call) {
    uniqd_place on = call->request.on;
    const char *by_default = getenv("UNIQD_ON");
    if (by_default) place_from_name(by_default, &on);
    return on;
}

bool run_can_leave_daemon(const struct invocation *call) {
    bool has_named = false;
    for (enum source source = 0; source < SOURCE_END; source++)
        has_named |= call->inputs[source].named.reference != NULL;
    return has_named && place_asked(call) == UNIQD_ON_AUTO;
}

/* Room that is never written costs this process nothing, but a daemon allocates all of it. */
static bool room_is_free(const struct invocation *call, const uniqd_job *job) {
    const uniqd_place on = place_asked(call);
    if (on == UNIQD_ON_CALLER || strcmp(uniqd_address(call->client), "embedded") == 0) return true;
    return on == UNIQD_ON_AUTO && !job->input.named && !job->other.named && !job->carry.named &&
           job->operation != UNIQD_OP_DISTINCT;
}

uniqd_status run_into_columns(struct invocation *call, uniqd_job *job, uint64_t most,
                              uniqd_error *err) {
    struct answer *answer = &call->answer;
    uint64_t room = most = MIN(most, job->input.length);
    if (!room_is_free(call, job) || run_attach_columns(answer, job, room, err) != UNIQD_OK) {
        room = MIN(most, MAX(GUESSED_ELEMENTS, job->input.length / GUESSED_PART));
        TRY(run_attach_columns(answer, job, room, err));
    }
    TRY(run_job(call, job, err));
    if (MIN(call->result.count, most) > room) {
        room = MIN(call->result.count, most);
        TRY(run_attach_columns(answer, job, room, err));
        TRY(run_job(call, job, err));
        if (MIN(call->result.count, most) > room)
            return error_set(err, UNIQD_E_SYSTEM, "a file changed while it was being read");
    }
    for (unsigned i = 0; i < answer->column_count; i++)
        answer->columns[i].array.length = job_written(job, &call->result, answer->columns[i].role);
    rows_mark_misses(call, job);
    return UNIQD_OK;
}
