/* Clients' memfds, mapped so that nothing a client does to one can kill the daemon or cost it
 * memory.
 *
 * Whoever touches a hole is charged for a new page, which lasts as long as the client keeps the
 * memfd. A client can punch one at any time, so the kernel is told to raise SIGBUS instead of
 * filling it, and the mapping's guard takes that.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <uniqd/types.h>

#include "daemon/util/guard.h"

/* Once, before the first mapping. It warns if the kernel will not guard holes. */
void memfds_init(void);

/* Refuses what is not safe to map. */
uniqd_status memfd_check(int memfd, struct stat *facts, bool *writable, uniqd_error *err);

/* For one that has passed. End it with guard_unmap(). */
uniqd_status memfd_map(struct guarded_map *map, int memfd, size_t bytes, bool writable,
                       uniqd_error *err);

/* Refuses one that lacks pages, which its owner can still add. Hidden holes pass. */
uniqd_status memfd_check_pages(int memfd, uniqd_error *err);
/* Refuses a mapping in which a hole was touched. It has held private zeros ever since. */
uniqd_status memfd_check_map(const struct guarded_map *map, uniqd_error *err);
