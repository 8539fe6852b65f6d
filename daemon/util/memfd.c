#include "daemon/util/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/util/log.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* A userfaultfd that nobody reads, or -1. Like the SIGBUS handler, it is the whole process's. */
static int hole_trap = -1;

void memfds_init(void) {
    guard_install();
    hole_trap = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_SIGBUS | UFFD_FEATURE_MISSING_SHMEM};
    if (hole_trap >= 0 && ioctl(hole_trap, UFFDIO_API, &api) == 0) return;
    log_warning("no userfaultfd (%s), so a user who hides holes in shared memory can make the "
                "daemon pay for their pages",
                strerror(errno));
    if (hole_trap >= 0) close(hole_trap);
    hole_trap = -1;
}

uniqd_status memfd_check(int memfd, struct stat *facts, bool *writable, uniqd_error *err) {
    const int seals = fcntl(memfd, F_GET_SEALS);
    struct statfs filesystem;
    if (seals < 0 || fstatfs(memfd, &filesystem) != 0 || filesystem.f_type != TMPFS_MAGIC)
        return error_set(err, UNIQD_E_INVALID,
                         "the descriptor is not a sealed memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return error_set(err, UNIQD_E_INVALID,
                         "the memfd is not sealed against shrinking; add F_SEAL_SHRINK");
    /* After the seals, so that the size cannot have shrunk since. */
    if (fstat(memfd, facts) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read the memfd's size");
    const int access = fcntl(memfd, F_GETFL);
    if (access < 0 || (access & O_ACCMODE) == O_WRONLY)
        return error_set(err, UNIQD_E_INVALID, "the memfd is not open for reading");
    *writable = (access & O_ACCMODE) == O_RDWR && !(seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE));
    return UNIQD_OK;
}

static bool trap_holes(const struct guarded_map *map) {
    struct uffdio_register request = {
        .range = {(uintptr_t)map->data, round_up(map->bytes, (uint64_t)getpagesize())},
        .mode = UFFDIO_REGISTER_MODE_MISSING};
    return ioctl(hole_trap, UFFDIO_REGISTER, &request) == 0;
}

uniqd_status memfd_map(struct guarded_map *map, int memfd, size_t bytes, bool writable,
                       uniqd_error *err) {
    /* userfaultfd refuses a mapping that could never be written. A private one could, and until
     * then it shows the memfd's own pages. */
    const int flags = writable || hole_trap < 0 ? MAP_SHARED : MAP_PRIVATE;
    if (guard_map(map, memfd, bytes, PROT_READ | (writable ? PROT_WRITE : 0), flags) != 0 ||
        (hole_trap >= 0 && !trap_holes(map))) {
        error_format_errno(err, "cannot map the memfd");
        guard_unmap(map);
        return UNIQD_E_NOMEM;
    }
    /* Clients' data has no place in the daemon's core dumps. */
    madvise(map->data, bytes, MADV_DONTDUMP);
    return UNIQD_OK;
}

uniqd_status memfd_check_pages(int memfd, uniqd_error *err) {
    struct stat facts;
    if (fstat(memfd, &facts) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read the memfd's size");
    if (facts.st_blocks * S_BLKSIZE >= facts.st_size) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "the shared memory has holes, whose pages the daemon would have to pay for; "
                     "fallocate() the whole memfd, and punch none");
}

uniqd_status memfd_check_map(const struct guarded_map *map, uniqd_error *err) {
    if (!map->has_faulted) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "the shared memory had holes when the daemon used it; release its handles, "
                     "fallocate() the whole memfd, and share it again");
}
