#include "client/cli/commands/listing.h"

#include "client/cli/commands/gather.h"
#include "client/cli/commands/run.h"
#include "client/cli/commands/saving.h"
#include "client/cli/commands/top.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { LINES_ON_A_TERMINAL = 20 };

static const enum role column_order[] = {
    ROLE_ROW_EQUAL, ROLE_ROW_COUNTS, ROLE_ROW_INDICES, ROLE_OUTPUT,         ROLE_COUNTS,
    ROLE_INDICES,   ROLE_CARRIED,    ROLE_INVERSE,     ROLE_OUTPUT_OFFSETS, ROLE_MASK,
};

static uniqd_status add_columns(struct invocation *call, unsigned roles, uniqd_error *err) {
    struct array *const sources[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &call->inputs[INPUT_A], [ROLE_CARRIED] = &call->inputs[INPUT_CARRY]};
    struct answer *answer = &call->answer;
    answer->listed = EXTENT_ROWS;
    answer->shape = call->inputs[INPUT_A].shape;
    answer->order = call->args.order;
    for (size_t i = 0; i < COUNT_OF(column_order); i++) {
        const enum role role = column_order[i];
        const enum extent extent = role_extent(role);
        const bool needs_rows = extent == EXTENT_ROWS || extent == EXTENT_ROW_EDGES;
        if (!(roles >> role & 1) || (needs_rows && !args_has_rows(&call->args))) continue;
        const bool is_gathered =
            sources[role] && (sources[role]->columns || call->args.given[OPTION_WHOLE_ROWS]);
        if (is_gathered) TRY(answer_add_gathered(answer, role, sources[role], err));
        else TRY(answer_add_column(answer, role, sources[role], err));
        answer->hides_last_column |= is_gathered && !(roles & ROLE_BIT(INDICES));
        if (extent == EXTENT_KEPT || role == ROLE_MASK) answer->listed = extent;
    }
    return answer->hides_last_column ? answer_add_column(answer, ROLE_INDICES, NULL, err)
                                     : UNIQD_OK;
}

static uint64_t most_to_list(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    if (args->given[OPTION_LIMIT]) return args->limit;
    if (args->given[OPTION_OUTPUT]) return 0;
    const bool is_bounded = args->top && !args_has_rows(args);
    return call->style == STYLE_HUMAN && !is_bounded ? LINES_ON_A_TERMINAL : UINT64_MAX;
}

/* --limit truncates the listed columns and the inverse. Beside compacted values, per-row columns
 * stay whole. */
static void decide_what_to_show(struct invocation *call) {
    const struct cli_args *args = &call->args;
    struct answer *answer = &call->answer;
    const uint64_t most = most_to_list(call);
    answer->has_listing = most || args->given[OPTION_LIMIT];
    bool truncated = false;
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        const enum extent extent = column_extent(column);
        const bool is_cut =
            answer->has_listing && (extent == answer->listed || extent == EXTENT_ELEMENTS);
        const uint64_t length =
            extent == EXTENT_KEPT && !args->top ? call->result.count : column_lines(column);
        column->is_listed = answer->has_listing || extent == EXTENT_ROWS;
        column->shown = is_cut ? MIN(column_lines(column), most) : column_lines(column);
        truncated |= column->shown < length;
        if (extent == answer->listed) answer->listable = length;
    }
    if (answer->has_listing && (answer->listed != EXTENT_ROWS || args->given[OPTION_LIMIT]))
        add_bool(&answer->properties, "truncated", truncated)->detail = true;
}

static void note_bins(struct invocation *call, const uniqd_job *job) {
    const uint64_t rows = job_row_count(job);
    call->answer.bins = rows ? call->result.count / rows : job->min_length;
    call->answer.bins_have_rows = job_has_rows(job);
    if (job_has_rows(job))
        call->answer.columns->array.shape = (struct array_shape){2, {rows, call->answer.bins}};
}

uniqd_status listing_run(struct invocation *call, uniqd_job *job, unsigned roles,
                         uniqd_error *err) {
    if (job->whole_rows) call->whole_rows = job_row_count(job);
    TRY(add_columns(call, roles, err));
    if (!call->answer.column_count) return run_job(call, job, err);
    const char *path = call->args.given[OPTION_OUTPUT];
    if (path) TRY(saving_check(call, err));
    const uint64_t most = path ? UINT64_MAX : most_to_list(call);
    if (call->args.top) TRY(top_run(call, job, err));
    else TRY(run_into_columns(call, job, call->answer.listed == EXTENT_KEPT ? most : 0, err));
    TRY(gather_columns(call, job, err));
    if (call->answer.hides_last_column)
        array_release(&call->answer.columns[--call->answer.column_count].array);
    call->answer.hides_last_column = false;
    decide_what_to_show(call);
    if (job->operation == UNIQD_OP_BINCOUNT) note_bins(call, job);
    return path ? saving_run(call, err) : UNIQD_OK;
}
