/* Reading the settings, tokens and certificate again while serving.
 *
 * The settings and the certificate change together or not at all. The tokens always change, so that
 * no mistake elsewhere keeps a revoked one working.
 */
#pragma once

#include "daemon/server.h"

void reload_start(struct server *server);
