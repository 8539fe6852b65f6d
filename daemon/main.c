/* uniqd: runs unique, count and equal jobs for many processes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/log.h"
#include "daemon/remote.h"
#include "daemon/server.h"

enum { EXIT_USAGE = 2 };

/* Each local connection takes two descriptors, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* libuv reads this when it first needs a worker. */
static void set_worker_count(void) {
    char count[16];
    snprintf(count, sizeof count, "%d", WORKER_THREADS);
    setenv("UV_THREADPOOL_SIZE", count, true);
}

static int serve(struct options *options) {
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    set_worker_count();
    /* A kernel that CUDA failed to load at its first use, on a full card, would stay unusable. */
    setenv("CUDA_MODULE_LOADING", "EAGER", true);
    uniqd_error error;
    const uniqd_status status = server_run(options, &error);
    log_flush();
    if (status == UNIQD_OK) return EXIT_SUCCESS;
    log_error("exiting: %s", error.message);
    return EXIT_FAILURE;
}

/* The reason for a failure goes to standard output too, where a probing daemon reads it. */
static int list_gpus(void) {
    struct gpu_identity gpus[MAX_GPUS];
    unsigned count;
    uniqd_error error;
    if (gpu_list(gpus, &count, &error) != UNIQD_OK) {
        puts(error.message);
        return EXIT_FAILURE;
    }
    for (unsigned i = 0; i < count; i++) printf("%u %s\n", gpus[i].number, gpus[i].uuid);
    return EXIT_SUCCESS;
}

static int check_config(const struct options *options) {
    struct tls_context *tls;
    uniqd_error error;
    if (remote_load(options, &tls, &error) != UNIQD_OK) {
        log_error("%s", error.message);
        return EXIT_USAGE;
    }
    tls_context_free(tls);
    printf("%s is valid\n", options->config);
    return EXIT_SUCCESS;
}

static int act(struct options *options) {
    switch (options->action) {
    case ACTION_SERVE: return serve(options);
    case ACTION_LIST_GPUS: return list_gpus();
    case ACTION_CHECK_CONFIG: return check_config(options);
    case ACTION_VERSION: puts("uniqd " UNIQD_VERSION); break;
    case ACTION_HELP: options_print_help();
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct options options;
    uniqd_error error;
    if (options_load(argv, &options, &error) != UNIQD_OK) {
        log_error("%s", error.message);
        return EXIT_USAGE;
    }
    const int status = act(&options);
    options_free(&options);
    return status;
}
