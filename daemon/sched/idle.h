/* Gives back what was kept for speed once it has gone unused: staging buffers, cached copies, open
 * files. */
#pragma once

#include <uv.h>

struct server;

/* The timer keeps no loop running, and is closed with the loop's other handles. */
void idle_init(struct server *server);
/* Call it on any work that may leave such things. The timer stops once none is left. */
void idle_watch(struct server *server);
