#include "client/placement.h"

#include <math.h>

#include "client/client.h"
#include "client/embedded.h"

/* Elements, times the bytes of each and of the text. So little is done before it is weighed. */
#define MAX_TRIVIAL_WORK MIB

/* To make it, prime the pipeline each way, run the job and free it. */
enum { RESIDENT_DEPOT_TRIPS = 5 };

/* Turns: in the caller too, a job that writes a shared array has it alone. */

static bool takes_turns(const struct call *call, enum role role) {
    const struct region *home = call->homes[role];
    return home && home->memfd >= 0 && call->job.on != UNIQD_ON_CALLER;
}

static bool has_its_turn(const void *context) {
    const struct call *call = context;
    FOR_EACH_USED_ROLE (role, call) {
        if (!takes_turns(call, role)) continue;
        const struct region *home = call->homes[role];
        if (home->writers_here || (home->readers_here && role_is_written(role))) return false;
    }
    return true;
}

/* Only the daemon can order it after a job that is on its way there. */
static bool follows_another(const struct call *call) {
    FOR_EACH_USED_ROLE (role, call) {
        if (!takes_turns(call, role)) continue;
        const struct region *home = call->homes[role];
        unsigned known_users = home->readers_here;
        for (enum role each = 0; each < ROLE_COUNT; each++)
            known_users += call->homes[each] == home;
        if (home->users > known_users) return true;
    }
    return false;
}

static bool count_turns(const struct call *call, int change) {
    bool has_any = false;
    FOR_EACH_USED_ROLE (role, call) {
        if (!takes_turns(call, role)) continue;
        struct region *home = call->homes[role];
        *(role_is_written(role) ? &home->writers_here : &home->readers_here) += change;
        has_any = true;
    }
    return has_any;
}

static uniqd_status run_in_time_left(struct call *call, struct task *task) {
    const uint64_t timeout_us = call->job.timeout_us, expiry = expiry_of(call->request.patience);
    if (expiry != NO_DEADLINE) {
        const uint64_t now = now_us();
        if (now >= expiry) return UNIQD_E_DEADLINE;
        call->job.timeout_us = expiry - now;
    }
    const uniqd_status status = embedded_run(&call->job, task, &call->result, &call->request.error);
    call->job.timeout_us = timeout_us;
    return status;
}

void placement_run_in_caller(struct call *call, struct task *task) {
    struct channel *channel = &call->client->channel;
    count_turns(call, 1);
    channel_unlock(channel);
    call->request.status = run_in_time_left(call, task);
    task_close(task);
    channel_lock(channel);
    if (count_turns(call, -1)) channel_notify(channel);
}

/* Costs */

static bool is_trivial(const uniqd_job *job) {
    const size_t text = job->predicate.text ? strlen(job->predicate.text) : 0;
    return job->operation != UNIQD_OP_DISTINCT &&
           job->input.length <= MAX_TRIVIAL_WORK / (element_size(&job->input) + text);
}

/* The part of a job's work that lies in the caller's own memory. */
struct load {
    struct work copy;
    double bytes;
    uint64_t room; /* what a depot would need */
};

static struct load load_of(const struct call *call, const struct work *work) {
    struct load load = {.copy.roles = work->roles};
    FOR_EACH_USED_ROLE (role, call) {
        if (!call_has_plain_array(call, role)) continue;
        load.bytes += load.copy.bytes[role] = work->bytes[role];
        load.room += cargo_bytes(job_array(&call->job, role));
    }
    return load;
}

static double in_reach_us(const struct work *work, struct pace pace) {
    return cost_us(cost_of_work(work, pace, (enum reach[ROLE_COUNT]){IN_REACH}));
}

/* With all that is not in `on_gpu` in shared memory. */
static double on_gpu_us(const Uniqd__Hello *hello, const struct work *work,
                        const struct work *on_gpu) {
    if (!hello->gpu_speed) return INFINITY;
    enum reach reach[ROLE_COUNT] = {IN_REACH};
    FOR_EACH_ROLE (role)
        if (work->bytes[role] > on_gpu->bytes[role]) reach[role] = OVER_PINNED;
    return cost_us(cost_of_work(work, (struct pace){.speed = (double)hello->gpu_speed}, reach));
}

/* From the call to its answer, once the daemon is idle and has pinned and compiled what it needs.
 */
static double in_daemon_us(const struct channel *channel, const struct work *work,
                           const struct load *load, struct pace here) {
    const Uniqd__Hello *hello = channel->greeting->hello;
    const bool is_local = channel->transport == TRANSPORT_LOCAL;
    const double trip_us = is_local ? LOCAL_TRIP_US : NNG_TRIP_US;
    const double cpu_us = LANE_THREAD_US + in_reach_us(work, cpu_pace(hello->cpu_threads));
    const double packing_us = is_local ? in_reach_us(&load->copy, here) : load->bytes / NNG_SPEED;
    if (load->room <= (is_local ? MAX_SCRATCH_REGION_BYTES : hello->max_payload))
        return trip_us + packing_us + fmin(cpu_us, on_gpu_us(hello, work, &(struct work){0}));

    const double trips_us = RESIDENT_DEPOT_TRIPS * (trip_us + LANE_THREAD_US);
    if (!hello->gpu_speed) return trips_us + packing_us + load->bytes / NEW_MEMORY_SPEED + cpu_us;
    return trips_us + fmax(packing_us, load->bytes / CHUNKED_SPEED) +
           on_gpu_us(hello, work, &load->copy);
}

/* The same for jobs that would use the same kernel and scratch. */
static uint64_t key_of(const uniqd_job *job, const struct work *work) {
    const int facts[] = {job->operation, job->input.type, ilogb(work->length),
                         (int)work->instructions};
    return history_key(0, facts, sizeof facts);
}

static bool daemon_is_sooner(const struct call *call, const struct task *task) {
    struct backend *cpu;
    if (embedded_backend(&cpu, NULL) != UNIQD_OK) return true;
    const struct work work = work_of(task, true);
    const struct load load = load_of(call, &work);
    /* A daemon that stopped while such an output came back would leave the input half written. */
    if (load.room > MAX_SCRATCH_REGION_BYTES && job_is_in_place(&call->job)) return false;
    const double here_us = in_reach_us(&work, pace_of(cpu));
    const double there_us = in_daemon_us(&call->client->channel, &work, &load, pace_of(cpu));
    if (there_us >= here_us || !load.room) return there_us < here_us;
    /* A search may end at its first element, after all of them were copied. */
    if (task->sink == SINK_FIRST) return false;
    const double scratch = (double)MIN(load.room, SCRATCH_CHUNKS_IN_FLIGHT * SCRATCH_CHUNK_BYTES);
    const double setup_us =
        scratch / NEW_MEMFD_SPEED + scratch / PINNING_SPEED + (task->test.program ? COMPILE_US : 0);
    return there_us + history_share(&call->client->history, key_of(task->job, &work), setup_us) <
           here_us;
}

static bool ends_sooner_in_daemon(const struct call *call, struct task *task) {
    if (is_trivial(&call->job) || !channel_is_usable(&call->client->channel)) return false;
    const bool is_open =
        task_open(task, &call->job, (struct backend *[ROLE_COUNT]){0}, NULL) == UNIQD_OK;
    if (is_open && !daemon_is_sooner(call, task)) return false;
    task_close(task);
    return is_open; /* a mistake in the job is reported by running it here */
}

bool placement_keeps_in_caller(struct call *call, struct task *task) {
    struct channel *channel = &call->client->channel;
    if (!has_its_turn(call)) channel_wait(channel, has_its_turn, call, NO_DEADLINE);
    if (call->job.on != UNIQD_ON_AUTO) return call->job.on == UNIQD_ON_CALLER;

    bool is_all_plain = true;
    FOR_EACH_USED_ROLE (role, call) {
        if (call_has_plain_array(call, role)) continue;
        if (!call->homes[role]) return false;
        is_all_plain = false;
    }
    /* A submitted job cannot be taken back, and should not hold up the thread if it can help it. */
    if (!call->is_awaited || call->job.operation == UNIQD_OP_COPY)
        return is_all_plain || (!follows_another(call) && !channel_is_usable(channel));
    if (!is_all_plain && follows_another(call)) return false;
    if (is_all_plain && channel->transport != TRANSPORT_LOCAL) return true;
    call->is_optional = call->request.patience.is_optional = ends_sooner_in_daemon(call, task);
    return !call->is_optional;
}

bool placement_may_take_back(const struct call *call, uniqd_status status) {
    if (!call->is_optional || status_has_result(status) || status == UNIQD_E_CANCELLED ||
        status == UNIQD_E_DEADLINE || status == UNIQD_E_INVALID)
        return false;
    if (!call->was_sent || call->request.patience.is_optional) return true;
    /* The daemon had the caller's own memory to write. */
    return status == UNIQD_E_LIMIT || (status != UNIQD_E_LOST && !job_is_in_place(&call->job));
}
