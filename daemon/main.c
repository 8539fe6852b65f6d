/* uniqd: runs unique, count and equal jobs for many processes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/check.h"
#include "daemon/config/options.h"
#include "daemon/device/nvml.h"
#include "daemon/loop.h"
#include "daemon/util/log.h"

/* The units do not start the daemon again after this status. */
enum { EXIT_BAD_SETTINGS = 2 };

static int refuse_settings(uniqd_status status, const uniqd_error *error) {
    log_flush();
    log_error("%s", error->message);
    return status == UNIQD_E_NOMEM ? EXIT_FAILURE : EXIT_BAD_SETTINGS;
}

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
    /* A kernel that CUDA failed to load at its first use, on a full GPU, would stay unusable. */
    setenv("CUDA_MODULE_LOADING", "EAGER", true);
    uniqd_error error;
    struct tokens tokens;
    struct tls_context *tls;
    uniqd_status status = check_start(options, &tokens, &tls, &error);
    if (status != UNIQD_OK) return refuse_settings(status, &error);
    status = server_run(options, tokens, tls, &error);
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
    if (nvml_list_gpus(gpus, &count, &error) != UNIQD_OK) {
        puts(error.message);
        return EXIT_FAILURE;
    }
    for (unsigned i = 0; i < count; i++) printf("%u %s\n", gpus[i].number, gpus[i].uuid);
    return EXIT_SUCCESS;
}

static int check(const struct options *options) {
    uniqd_error error;
    const uniqd_status status = check_config(options, &error);
    if (status != UNIQD_OK) return refuse_settings(status, &error);
    if (*options->config) printf("%s is valid\n", options->config);
    else puts("there is no configuration file, so the defaults apply");
    return EXIT_SUCCESS;
}

static int act(struct options *options) {
    switch (options->action) {
    case ACTION_SERVE: return serve(options);
    case ACTION_LIST_GPUS: return list_gpus();
    case ACTION_CHECK_CONFIG: return check(options);
    case ACTION_VERSION: puts("uniqd " UNIQD_VERSION); break;
    case ACTION_HELP: options_print_help();
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct options options;
    uniqd_error error;
    const uniqd_status status = options_load(argv, &options, &error);
    if (status != UNIQD_OK) return refuse_settings(status, &error);
    const int exit_status = act(&options);
    options_free(&options);
    return exit_status;
}
