#include "tests/faults/client_pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "proto/util/error.h"

enum { TIMEOUT_US = 30000000 };

static uniqd_status check_stored(const struct pool_worker *worker, uniqd_client *client) {
    const int32_t least = worker->acknowledged;
    int32_t version;
    TRY(get_version(client, worker->name, &version));
    if (version < least || version > worker->attempted)
        ck_abort_msg("%s is at version %d, after %d was acknowledged", worker->name, version,
                     least);
    return UNIQD_OK;
}

static uniqd_status put_next(struct pool_worker *worker, uniqd_client *client) {
    TRY(put_version(client, worker->name, ++worker->attempted, POOL_STEPS));
    worker->acknowledged = worker->attempted;
    return check_stored(worker, client);
}

static uniqd_status run_next_job(const struct client_pool *pool, struct pool_worker *worker,
                                 struct workload *workload, struct rng *rng) {
    TRY(workload_fill(workload, test_daemon_url(pool->daemon, worker->transport)));
    if (rng_one_in(rng, pool->options.put_one_in)) TRY(put_next(worker, workload->client));
    const uniqd_place on = rng_one_in(rng, pool->options.gpu_one_in) ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    TRY(workload_run(workload, random_job(workload, on, rng)));
    worker->jobs++;
    return UNIQD_OK;
}

static _Noreturn void work(const struct client_pool *pool, struct pool_worker *worker,
                           struct rng rng) {
    const uint64_t reconnect_one_in =
        (worker - pool->workers) % 2 ? pool->options.reconnect_one_in : 0;
    struct workload workload = workload_new(POOL_STEPS);
    while (!pool->should_stop) {
        if (worker->jobs >= pool->target ||
            !ALLOW(run_next_job(pool, worker, &workload, &rng), pool->options.allowed_errors)) {
            usleep(2000);
        } else if (reconnect_one_in && worker->jobs < pool->target &&
                   rng_one_in(&rng, reconnect_one_in)) {
            workload_close(&workload);
            workload = workload_new(POOL_STEPS);
        }
    }
    workload_close(&workload);
    exit(EXIT_SUCCESS);
}

void client_pool_replace(struct client_pool *pool, struct pool_worker *worker) {
    const struct rng rng = rng_for(++pool->spawned);
    const pid_t child = fork_child();
    if (!child) work(pool, worker, rng);
    worker->pid = child;
}

struct client_pool *client_pool_start(const struct test_daemon *daemon,
                                      struct client_pool_options options) {
    ck_assert_uint_le(options.size, MAX_WORKERS);
    struct client_pool *pool = shared_with_children(sizeof *pool);
    pool->options = options;
    pool->daemon = daemon;
    store_steps(daemon, POOL_STEPS);
    for (unsigned i = 0; i < options.size; i++) {
        struct pool_worker *worker = &pool->workers[i];
        worker->transport = i < TEST_TRANSPORTS ? (enum test_transport)i : TEST_UNIX;
        snprintf(worker->name, sizeof worker->name, "worker-%u", i);
        uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
        MUST(put_next(worker, client));
        uniqd_close(client);
        client_pool_replace(pool, worker);
    }
    return pool;
}

void worker_await(const struct pool_worker *worker, uint64_t jobs) {
    uint64_t seen = worker->jobs, give_up = deadline_after(TIMEOUT_US);
    for (; worker->jobs < jobs; usleep(1000)) {
        if (waitpid(worker->pid, NULL, WNOHANG)) ck_abort_msg("%s has ended", worker->name);
        if (worker->jobs > seen) give_up = deadline_after(TIMEOUT_US);
        seen = worker->jobs;
        if (now_us() > give_up) ck_abort_msg("%s hangs", worker->name);
    }
}

void worker_expect_stored(const struct pool_worker *worker, uniqd_client *client) {
    ALLOW(check_stored(worker, client), 0);
}

void client_pool_stop(struct client_pool *pool) {
    pool->should_stop = true;
    for (unsigned i = 0; i < pool->options.size; i++) expect_clean_exit(pool->workers[i].pid);
    expect_all_given_back(pool->daemon);
}
