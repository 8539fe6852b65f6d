/* Running jobs, and submitting and collecting them. */
#pragma once

#include "client/lib/job/client.h"

/* Frees any submissions as they are, and leaves the lists empty. Their regions are left to
 * regions_clear(). */
void submissions_reset(struct submissions *submissions);

/* Returns once the daemon has released the arrays of them all, and frees them. */
void submissions_cancel_all(uniqd_client *client);
