/* A call: the state of one job from start to finish, with its references and locks on arrays. */
#pragma once

#include "client/lib/job/device_arrays.h"
#include "client/lib/memory/leaves.h"
#include "client/lib/memory/view.h"

/* How an array gets to the daemon, cheapest first. transfer_choose() decides. */
enum transfer_method {
    TRANSFER_NONE,     /* resident or named, so the daemon has it */
    TRANSFER_SHARED,   /* the daemon maps the shared array that it lies in */
    TRANSFER_CUDA_IPC, /* the daemon opens its device memory */
    TRANSFER_PAYLOAD,  /* inline in the request or, if it is written, in the reply */
    TRANSFER_SCRATCH,  /* staged in pooled shared memory */
    TRANSFER_RESIDENT, /* staged in a temporary resident array, by chunked copies */
    TRANSFER_CHUNKED,  /* the job is itself a large copy, and runs as a pipeline of small ones */
};

struct transfer {
    enum transfer_method method;
    bool is_alias;   /* it shares the staged copy of an earlier leaf */
    uint64_t offset; /* in the payload or the staging area */
};

/* What a call keeps for each of its job's leaves. */
struct call_leaf {
    struct region *region; /* that it lies in, or NULL */
    struct transfer transfer;
    uniqd_record record; /* in place of the program's, after call_detach() */
    /* A shared array is locked once, by the first leaf in it. */
    bool takes_lock, is_locked;
    enum lock_mode lock_mode;
};

struct call;

/* Memory that the daemon can access, for those host arrays of a call that fit no payload. */
struct staging_area {
    uint64_t bytes; /* 0 if the call needs none */
    struct region *scratch;
    struct remote_handle resident;
    /* Set with resident, whose outputs are fetched by jobs of their own. */
    uniqd_status (*download)(const struct call *call, uniqd_error *err);
};

struct call {
    struct channel_request request; /* has the outcome, even of a job that was never sent */
    uniqd_client *client;
    unsigned roles;                /* those that it has an array in; none once it is closed */
    unsigned shared_roles;         /* those with a leaf in a shared array */
    uint32_t lock_count;           /* of the leaves that are locked */
    uint32_t child_count;          /* the job's, which are the call's own copies */
    struct call_leaf *leaves;      /* by number */
    void *allocation;              /* for the children and the leaves, if it has children */
    struct device_arrays *devices; /* NULL if none is on a device */
    struct staging_area staging;
    uint64_t payload_bytes; /* of the request */
    uint64_t generation;    /* of the link that the transfers are for */
    uniqd_result result;
    bool is_awaited;  /* by the thread that starts it */
    bool is_optional; /* auto chose the daemon, and the caller could run it too */
    bool has_regions;
    bool is_in_place; /* set on the way to the daemon, for use once the call is closed */
    bool was_sent;
    bool used_cuda_ipc;
    bool is_finished;
    void (*on_reply)(struct call *call); /* may be set after the start; must not block */
    /* These two are last, since they are too large to clear each time. */
    uniqd_job job; /* in the caller's addresses, or the daemon's handles */
    struct call_leaf few_leaves[ROLE_COUNT];
};

#define FOR_EACH_CALL_LEAF(name, call) FOR_EACH_LEAF (name, &(call)->job, (call)->roles)

/* Begins a call for a valid job, and finds its arrays. Even if it fails, it pairs with
 * call_close(), which releases their regions, exports and locks. */
uniqd_status call_open(struct call *call, uniqd_client *client, const uniqd_job *job,
                       struct deadline deadline, uniqd_error *err);
void call_close(struct call *call);
/* Ends the start of a call, which gave that status. On success the call is in flight or has its
 * outcome, and must be finished; on failure it is closed, and has changed nothing. */
uniqd_status call_started(struct call *call, uniqd_status status);

/* For a call that has started, after which the program may free its text, parameters and layouts.
 * The records, one for each role, must outlive the call. */
void call_detach(struct call *call, uniqd_record records[ROLE_COUNT]);

/* Whether the leaf is host memory that the daemon cannot access. */
bool call_must_copy(const struct call *call, const struct leaf *leaf);

/* Locks the call's shared arrays, so that a job that writes one has it alone wherever it runs. Jobs
 * in the daemon do not exclude one another here, since it orders them. With may_follow, a call that
 * would wait for one of those gets UNIQD_E_AGAIN, and should queue behind it in the daemon: that
 * job's owner may be slow to read its reply. Pairs with call_unlock() or call_close(). */
uniqd_status call_lock(struct call *call, bool in_caller, bool may_follow, uniqd_error *err);
void call_unlock(struct call *call);
/* Only the arrays that the caller itself copies. */
void call_unlock_copied(struct call *call);

/* Runs the job in the caller's process, sets the call's outcome, and unlocks. Closes the task,
 * which is as embedded_run() takes it. */
void call_run_embedded(struct call *call, struct task *task);
