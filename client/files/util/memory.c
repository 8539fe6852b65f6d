#include "client/files/util/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <uniqd.h>
#include <unistd.h>

#include "client/files/util/text.h"
#include "proto/util/base.h"
#include "proto/util/cgroup.h"
#include "proto/util/error.h"

#define ALWAYS_FITS (16 * MIB)

static const struct mapping_observer *current;
static _Atomic uint64_t anonymous_bytes;

void memory_observe(const struct mapping_observer *observer) { current = observer; }

static uniqd_status map_file(int fd, uint64_t bytes, const char *name, bool is_temporary,
                             struct mapping *out, uniqd_error *err) {
    const int access = PROT_READ | (is_temporary ? PROT_WRITE : 0);
    const struct mapping region = {mmap(NULL, bytes, access, MAP_SHARED, fd, 0), bytes, true};
    if (region.start != MAP_FAILED && (!current || current->add(region, fd, name, is_temporary))) {
        *out = region;
        return UNIQD_OK;
    }
    error_format_errno(err, "cannot map %s", text_bytes(bytes).text);
    if (region.start != MAP_FAILED) munmap(region.start, bytes);
    return UNIQD_E_SYSTEM;
}

uniqd_status memory_map(int fd, uint64_t bytes, const char *name, struct mapping *out,
                        uniqd_error *err) {
    return map_file(fd, bytes, name, false, out, err);
}

/* Not /tmp, which is often memory itself. */
static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

uniqd_status memory_open_temporary(int *fd, uniqd_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/uniqctl-XXXXXX", temporary_folder());
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a temporary file in %s (TMPDIR)",
                                text_shortened(temporary_folder()).text);
    unlink(path);
    return UNIQD_OK;
}

uniqd_status memory_map_temporary(int fd, uint64_t bytes, struct mapping *out, uniqd_error *err) {
    return map_file(fd, bytes, temporary_folder(), true, out, err);
}

static uniqd_status reserve_on_disk(uint64_t bytes, struct mapping *out, uniqd_error *err) {
    int fd;
    TRY(memory_open_temporary(&fd, err));
    const uniqd_status status =
        ftruncate(fd, (off_t)bytes) == 0
            ? memory_map_temporary(fd, bytes, out, err)
            : error_from_errno(err, UNIQD_E_NOMEM, "%s fit neither in memory nor in a file in %s",
                               text_bytes(bytes).text, text_shortened(temporary_folder()).text);
    close(fd);
    return status;
}

uint64_t memory_installed(void) { return (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(); }

/* What the kernel can give without swapping, within the control group's limit. */
static uint64_t memory_available(void) {
    uint64_t bytes = memory_installed();
    FILE *file = fopen("/proc/meminfo", "re");
    for (char line[128]; file && fgets(line, sizeof line, file);) {
        const char *kibibytes = after_prefix(line, "MemAvailable:");
        if (kibibytes) bytes = strtoull(kibibytes, NULL, 10) * KIB;
    }
    if (file) fclose(file);
    const uint64_t limit = cgroup_memory_limit("");
    return MIN(bytes, limit);
}

/* The other half is left to the page cache and to the job itself. */
static bool fits_in_memory(uint64_t bytes) {
    static _Atomic uint64_t available;
    if (bytes <= ALWAYS_FITS) return true;
    if (!available) available = memory_available();
    return bytes <= available / 2 && anonymous_bytes <= available / 2 - bytes;
}

uniqd_status memory_reserve(uint64_t bytes, struct mapping *out, uniqd_error *err) {
    bytes = MAX(bytes, 1);
    const bool may_spill = current; /* a full disk raises SIGBUS */
    char *start = may_spill && !fits_in_memory(bytes)
                      ? MAP_FAILED
                      : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED && may_spill) return reserve_on_disk(bytes, out, err);
    if (start == MAP_FAILED)
        return error_set(err, UNIQD_E_NOMEM, "%s do not fit in memory", text_bytes(bytes).text);
    madvise(start, bytes, MADV_HUGEPAGE); /* only a hint: far fewer faults on a large result */
    anonymous_bytes += bytes;
    *out = (struct mapping){start, bytes, false};
    return UNIQD_OK;
}

uniqd_status memory_check_file(const void *inside, uniqd_error *err) {
    return current ? current->check(inside, err) : UNIQD_OK;
}

static void drop_pages(void *start, uint64_t first, uint64_t end) {
    madvise((char *)start + first * PAGE_TABLE_BYTES, (end - first) * PAGE_TABLE_BYTES,
            MADV_DONTNEED);
}

/* munmap() would tear down a large mapping on one thread. No huge page is split. */
static void drop_in_parallel(struct mapping region) {
    const uint64_t skipped = MIN(-(uintptr_t)region.start % PAGE_TABLE_BYTES, region.bytes);
    uniqd_parallel_for((region.bytes - skipped) / PAGE_TABLE_BYTES,
                       BYTES_PER_THREAD / PAGE_TABLE_BYTES, drop_pages, region.start + skipped);
}

void memory_release(struct mapping *region) {
    if (!region->start) return;
    if (!region->is_file) anonymous_bytes -= region->bytes;
    else if (current) current->remove(*region);
    /* Only a program can know that it is not inside one of the pool's jobs, as a garbage collector
     * may be. */
    if (current && region->bytes >= BYTES_PER_THREAD) drop_in_parallel(*region);
    munmap(region->start, region->bytes);
    *region = (struct mapping){0};
}
