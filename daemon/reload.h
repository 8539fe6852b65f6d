/* Reading the settings, tokens and certificate again while serving. All of them change, or none. */
#pragma once

#include <uv.h>

#include "daemon/options.h"
#include "daemon/tokens.h"

struct server;

struct reload {
    uv_work_t work;
    bool is_working, is_wanted_again, has_failed;

    /* The worker's. */
    struct options options;
    struct tokens tokens;
    struct tls_context *tls;
    uniqd_status status;
    uniqd_error error;
};

void reload_start(struct server *server);
