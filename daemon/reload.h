/* Reading the settings, tokens and certificate again while serving.
 *
 * The settings and the certificate change together or not at all. The tokens always change, so that
 * no mistake elsewhere keeps a revoked one working.
 */
#pragma once

#include <uv.h>

#include "daemon/config/options.h"
#include "daemon/config/tokens.h"

struct server;

struct reload {
    uv_work_t work;
    bool is_working, is_wanted_again, has_failed;

    /* The worker's. */
    struct options options;
    struct tokens tokens;
    struct tls_context *tls;
    uniqd_status status, tokens_status;
    uniqd_error error, tokens_error;
};

void reload_start(struct server *server);
