/* Running the same count or diff on many members, as jobs over many arrays. */
#pragma once

#include "client/cli/output/invocation.h"

/* The result for one member, or for a pair with one name. */
struct member_run {
    bool may_be_refused; /* that is then noted, and fails nothing */
    bool was_run;
    uniqd_result result;
    uniqd_error note;
};

/* Start with only the call. It holds members until they fill a window. */
struct member_batch {
    struct invocation *call;
    struct batch_item *items;
    unsigned count;
    uint64_t bytes;
};

/* The same command for one member. The caller ends it with member_end(). */
struct invocation member_call(struct invocation *call);
/* It also tells the call where the member ran. */
void member_end(struct invocation *member, struct invocation *call);

/* Takes the arrays of a member that has passed sema_check(). *out is filled by batch_run(), which
 * this may call too. */
uniqd_status batch_add(struct member_batch *batch, struct invocation *member,
                       uniqd_operation operation, struct member_run *out, uniqd_error *err);
/* Runs the members that it holds, and lets go of them. */
uniqd_status batch_run(struct member_batch *batch, uniqd_error *err);
void batch_release(struct member_batch *batch);
