#include "daemon/util/guard.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

static LIST_HEAD(, guarded_map) maps;
static struct sigaction earlier_action;

/* The handler may take this lock, since no thread reads a mapping while it holds it. */
static atomic_flag maps_lock = ATOMIC_FLAG_INIT;

static void lock_maps(void) {
    while (atomic_flag_test_and_set(&maps_lock)) sched_yield();
}

static void unlock_maps(void) { atomic_flag_clear(&maps_lock); }

static bool replace_with_zeros(const void *address) {
    lock_maps();
    struct guarded_map *map;
    LIST_FOREACH (map, &maps, link)
        if ((uintptr_t)address - (uintptr_t)map->data < map->bytes) break;
    unlock_maps();
    if (!map) return false;
    map->has_faulted = true; /* first: pairs with a reader's check after it has read */
    return mmap(map->data, map->bytes, map->protection,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int signal, siginfo_t *info, void *context) {
    const int saved_errno = errno;
    const bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
    if (!is_fault || !replace_with_zeros(info->si_addr)) {
        sigaction(signal, &earlier_action, NULL);
        if (!is_fault) raise(signal); /* a fault comes again by itself */
    }
    errno = saved_errno;
}

static void install(void) {
    const struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &earlier_action);
}

void guard_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

int guard_map(struct guarded_map *map, int fd, size_t bytes, int protection, int flags) {
    void *data = mmap(NULL, bytes, protection, flags, fd, 0);
    if (data == MAP_FAILED) return -1;
    *map = (struct guarded_map){.data = data, .bytes = bytes, .protection = protection};
    lock_maps();
    LIST_INSERT_HEAD(&maps, map, link);
    unlock_maps();
    return 0;
}

void guard_unmap(struct guarded_map *map) {
    if (!map->data) return;
    lock_maps();
    LIST_REMOVE(map, link);
    unlock_maps();
    munmap(map->data, map->bytes);
    map->data = NULL;
}
