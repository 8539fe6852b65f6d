/* Surviving a mapped file that is cut short or cannot be read: at the first SIGBUS in it, the whole
 * mapping becomes zeros and has_faulted is set. A SIGBUS anywhere else is as fatal as before. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <sys/queue.h>

struct guarded_map {
    char *data; /* NULL unless it is mapped */
    size_t bytes;
    int protection;
    atomic_bool has_faulted;
    LIST_ENTRY(guarded_map) link;
};

/* Once more does nothing. */
void guard_install(void);

/* As mmap(), but it gives 0, or else -1 and errno. */
int guard_map(struct guarded_map *map, int fd, size_t bytes, int protection, int flags);
/* Accepts one that is not mapped. */
void guard_unmap(struct guarded_map *map);
