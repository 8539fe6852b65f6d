#include "client/placement.h"

#include <math.h>

#include "client/client.h"
#include "client/embedded.h"

/* Elements, times the bytes of each and of the text. So little is done before it is weighed. */
#define MAX_TRIVIAL_WORK MIB

/* The daemon knows the load and shares the cores out, which is worth a twentieth. */
#define DAEMON_ALLOWANCE 1.05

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

void placement_run_in_caller(struct call *call, struct task *task) {
    struct channel *channel = &call->client->channel;
    count_turns(call, 1);
    channel_unlock(channel);
    call->request.status = embedded_run(&call->job, task, &call->result, &call->request.error);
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

/* What it takes to get the job to the daemon and back. */
struct handover {
    double each_time_us;
    double once_us; /* for scratch, which is kept */
    bool copies;
};

static struct handover handover_of(const struct call *call, const struct work *work) {
    const bool is_local = call->client->channel.transport == TRANSPORT_LOCAL;
    struct handover handover = {.each_time_us = is_local ? LOCAL_TRIP_US : NNG_TRIP_US};
    FOR_EACH_USED_ROLE (role, call) {
        if (!call_has_plain_array(call, role)) continue;
        const uint64_t room = cargo_bytes(job_array(&call->job, role));
        const double scratch_us = (double)room / NEW_MEMFD_SPEED + (double)room / PINNING_SPEED;
        handover.each_time_us += work->bytes[role] / (is_local ? THREAD_SPEED : NNG_SPEED);
        *(room > SCRATCH_BYTES ? &handover.each_time_us : &handover.once_us) += scratch_us;
        handover.copies = true;
    }
    return handover;
}

/* Once it is idle, and has pinned and compiled what the job needs. */
static double best_in_daemon_us(const Uniqd__Hello *hello, const struct work *work) {
    enum reach reach[ROLE_COUNT] = {IN_REACH};
    const double cpu_us =
        LANE_THREAD_US + cost_us(cost_of_work(work, cpu_pace(hello->cpu_threads), reach));
    if (!hello->gpu_speed) return cpu_us;
    FOR_EACH_ROLE (role)
        if (work->bytes[role] > 0) reach[role] = OVER_PINNED;
    const struct pace gpu = {.speed = (double)hello->gpu_speed};
    return fmin(cpu_us, cost_us(cost_of_work(work, gpu, reach)));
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
    const struct handover handover = handover_of(call, &work);
    const double here_us = cost_us(cost_of_work(&work, pace_of(cpu), (enum reach[ROLE_COUNT]){0}));
    const double there_us =
        handover.each_time_us + best_in_daemon_us(call->client->channel.greeting->hello, &work);
    if (!handover.copies) return there_us < here_us * DAEMON_ALLOWANCE;
    /* A search may end at its first element, after all of them were copied. */
    if (there_us >= here_us || task->sink == SINK_FIRST) return false;
    const double setup_us = handover.once_us + (task->test.program ? COMPILE_US : 0);
    return there_us + history_share(&call->client->history, key_of(task->job, &work), setup_us) <
           here_us;
}

static bool ends_sooner_in_daemon(const struct call *call, struct task *task) {
    if (is_trivial(&call->job) || !call->client->channel.greeting) return false;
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
    if (!call->is_awaited || call->job.operation == UNIQD_OP_COPY) return is_all_plain;
    if (!is_all_plain) return !follows_another(call) && !ends_sooner_in_daemon(call, task);
    call->is_optional = channel->transport == TRANSPORT_LOCAL && ends_sooner_in_daemon(call, task);
    return !call->is_optional;
}

bool placement_may_take_back(const struct call *call, uniqd_status status) {
    return call->is_optional && !call->is_stopped && !status_has_result(status) &&
           status != UNIQD_E_DEADLINE && status != UNIQD_E_INVALID;
}
