#include "client/lib/job/placement.h"

#include <math.h>

#include "client/lib/job/transfer.h"
#include "client/lib/memory/embedded.h"
#include "proto/model/overlap.h"

/* Elements, times the bytes of each and of the expression. Less takes no longer than costing it. */
#define MAX_TRIVIAL_WORK MIB

/* Round trips to allocate it, prime the pipeline each way, run the job and free it. */
enum { RESIDENT_STAGING_TRIPS = 5 };

/* It stops counting once it is past what is trivial. */
static uint64_t work_of_input(const uniqd_job *job, size_t text) {
    uint64_t work = 0;
    FOR_EACH_LEAF (leaf, job, ROLE_BIT(INPUT))
        if ((work += leaf.array->length * (element_size(leaf.array) + text)) > MAX_TRIVIAL_WORK)
            break;
    return work;
}

static bool is_trivial(const uniqd_job *job) {
    const size_t text = job->predicate.text ? strlen(job->predicate.text) : 0;
    return !operation_of(job)->may_sort && !job_array(job, ROLE_SET) &&
           work_of_input(job, text) <= MAX_TRIVIAL_WORK;
}

/* The arrays that would have to be copied to the daemon, and the work of copying them. */
struct host_arrays {
    struct work copy;
    double bytes;
    uint64_t packed_bytes; /* at their full capacity */
};

static struct host_arrays host_arrays_of(const struct call *call, const struct work *work) {
    struct host_arrays host = {.copy.roles = work->roles};
    double copied[ROLE_COUNT] = {0};
    FOR_EACH_CALL_LEAF (leaf, call) {
        if (!call_must_copy(call, &leaf)) continue;
        copied[leaf.role] += (double)array_bytes(leaf.array);
        host.packed_bytes += MIN(packed_bytes(leaf.array), MAX_ARRAY_BYTES - host.packed_bytes);
    }
    FOR_EACH_ROLE_IN (role, call->roles) {
        const double all = (double)array_total_bytes(job_array(&call->job, role));
        host.copy.bytes[role] = work->bytes[role] * copied[role] / fmax(all, 1);
        host.bytes += host.copy.bytes[role];
    }
    return host;
}

static double direct_us(const struct work *work, struct throughput throughput) {
    return cost_us(cost_of_work(work, throughput, (enum array_access[ROLE_COUNT]){ACCESS_DIRECT}));
}

/* With all that is not in `on_gpu` in shared memory. */
static double on_gpu_us(const Uniqd__Hello *hello, const struct work *work,
                        const struct work *on_gpu) {
    if (!hello->gpu_speed) return INFINITY;
    enum array_access access[ROLE_COUNT] = {ACCESS_DIRECT};
    FOR_EACH_ROLE (role)
        if (work->bytes[role] > on_gpu->bytes[role]) access[role] = ACCESS_PINNED;
    return cost_us(
        cost_of_work(work, (struct throughput){.speed = (double)hello->gpu_speed}, access));
}

/* End-to-end latency, for an idle daemon that has pinned and compiled what it needs. */
static double in_daemon_us(const struct channel *channel, const struct work *work,
                           const struct host_arrays *host, struct throughput caller) {
    const Uniqd__Hello *hello = channel->handshake->hello;
    const bool is_local = channel->transport == TRANSPORT_LOCAL;
    const double trip_us = is_local ? LOCAL_TRIP_US : NNG_TRIP_US;
    const double cpu_us = EXECUTOR_WAKE_US + direct_us(work, cpu_throughput(hello->cpu_threads));
    const double packing_us = is_local ? direct_us(&host->copy, caller) : host->bytes / NNG_SPEED;
    if (host->packed_bytes <= hello->max_payload ||
        transfer_staging_method(channel, host->packed_bytes) == TRANSFER_SCRATCH)
        return trip_us + packing_us + fmin(cpu_us, on_gpu_us(hello, work, &(struct work){0}));

    const double trips_us = RESIDENT_STAGING_TRIPS * (trip_us + EXECUTOR_WAKE_US);
    if (!hello->gpu_speed) return trips_us + packing_us + host->bytes / NEW_MEMORY_SPEED + cpu_us;
    return trips_us + fmax(packing_us, host->bytes / CHUNKED_SPEED) +
           on_gpu_us(hello, work, &host->copy);
}

/* The same for jobs that would use the same kernel and scratch. */
static uint64_t key_of(const uniqd_job *job, const struct work *work) {
    const int fields[] = {job->operation, job->input.type, ilogb(work->length),
                          (int)work->instructions};
    return history_key(0, fields, sizeof fields);
}

static bool daemon_is_faster(const struct call *call, const struct task *task) {
    struct backend *cpu;
    if (embedded_backend(&cpu, NULL) != UNIQD_OK) return true;
    const struct work work = work_of(task, true);
    const struct host_arrays host = host_arrays_of(call, &work);
    /* A daemon that stopped while such an output came back would leave the input half written. */
    if (host.packed_bytes > MAX_SCRATCH_BYTES && job_is_in_place(&call->job)) return false;
    const double caller_us = direct_us(&work, throughput_of(cpu));
    const double daemon_us = in_daemon_us(&call->client->channel, &work, &host, throughput_of(cpu));
    if (daemon_us >= caller_us || !host.packed_bytes) return daemon_us < caller_us;
    /* A search may end at its first element, after all of them were copied. */
    if (task->sink == SINK_FIRST) return false;
    const double scratch =
        (double)MIN(host.packed_bytes, SCRATCH_CHUNKS_IN_FLIGHT * SCRATCH_CHUNK_BYTES);
    const double setup_us = scratch / NEW_MEMFD_SPEED + scratch / PINNING_SPEED +
                            (task->predicate.program ? COMPILE_US : 0);
    return daemon_us + history_share(&call->client->history, key_of(task->job, &work), setup_us) <
           caller_us;
}

static bool should_offload(const struct call *call, struct task *task) {
    if (is_trivial(&call->job) || !channel_is_usable(&call->client->channel)) return false;
    const bool is_open =
        task_open(task, &call->job, (struct backend *[ROLE_COUNT]){0}, NULL) == UNIQD_OK;
    if (is_open && !daemon_is_faster(call, task)) return false;
    task_close(task);
    return is_open; /* a mistake in the job is reported by running it in the caller */
}

bool placement_tries_stream(const uniqd_job *job) {
    const unsigned inputs = ROLE_BIT(INPUT) | (job->other.type ? ROLE_BIT(OTHER) : 0);
    if (job->on != UNIQD_ON_AUTO || !job_has_leaf(job, inputs, is_on_device)) return false;
    if (job->operation == UNIQD_OP_COPY && !job_has_leaf(job, ROLE_BIT(OUTPUT), is_on_device))
        return false;
    return !job_has_leaf(job, job_roles(job), is_in_daemon);
}

bool placement_keeps_in_caller(struct call *call, struct task *task) {
    if (call->job.on != UNIQD_ON_AUTO)
        return call->job.on == UNIQD_ON_CALLER || call->job.on == UNIQD_ON_STREAM;
    bool has_shared = false, has_device = false;
    FOR_EACH_CALL_LEAF (leaf, call) {
        if (call_must_copy(call, &leaf)) continue;
        if (leaf.array->stream) has_device = true;
        else if (call->leaves[leaf.number].region) has_shared = true;
        else return false;
    }
    struct channel *channel = &call->client->channel;
    if (has_device) call->is_optional = true;
    /* A submitted job should not block its thread, so it goes if it has a shared array. */
    else if (!call->is_awaited) call->is_optional = has_shared && channel_is_usable(channel);
    else if (call->job.operation != UNIQD_OP_COPY &&
             (has_shared || channel->transport == TRANSPORT_LOCAL))
        call->is_optional = should_offload(call, task);
    return !call->is_optional;
}

bool placement_may_follow(const struct call *call) {
    if (call->job.on != UNIQD_ON_AUTO) return false;
    FOR_EACH_CALL_LEAF (leaf, call) {
        const struct region *region = call->leaves[leaf.number].region;
        if (region && region->shared && call_must_copy(call, &leaf)) return false;
    }
    return true;
}

bool placement_may_fall_back(const struct call *call, uniqd_status status) {
    if (!call->is_optional || status_has_result(status) || status == UNIQD_E_CANCELLED ||
        status == UNIQD_E_DEADLINE)
        return false;
    /* An older daemon may refuse what this library can do, but a typo is not worth a copy. */
    if (status == UNIQD_E_INVALID && call->used_cuda_ipc) return false;
    if (!call->was_sent || call->request.deadline.is_optional) return true;
    /* It was committed, so the daemon could write the program's memory. */
    return status == UNIQD_E_LIMIT || (!call->request.was_abandoned && !call->is_in_place);
}
