/* uniqd: runs unique, count and equal jobs for many processes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/log.h"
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

int main(int argc, char **argv) {
    struct options options;
    uniqd_error error;
    if (options_parse(argc, argv, &options, &error) != UNIQD_OK) {
        log_line("%s", error.message);
        return EXIT_USAGE;
    }
    if (options.help || options.version) {
        fputs(options.help ? options_help : "uniqd " UNIQD_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    set_worker_count();
    if (server_run(&options, &error) == UNIQD_OK) return EXIT_SUCCESS;
    log_line("%s", error.message);
    return EXIT_FAILURE;
}
