#include "client/cli/util/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <uniqd.h>
#include <unistd.h>

#include "client/cli/util/exit.h"
#include "client/cli/util/text.h"
#include "proto/util/base.h"
#include "proto/util/cgroup.h"
#include "proto/util/error.h"

#define CUT_SHORT "the file was cut short, or its disk failed, while it was being read"
#define DISK_FULL "no room for a temporary file; set TMPDIR to a folder on a larger disk"

#define ALWAYS_FITS (16 * MIB)
#define PAGE_TABLE_BYTES (2 * MIB)

struct mapped_file {
    struct mapping region;
    int fd;
    struct short_text name;
    char fault_message[512]; /* preformatted: printf() is not async-signal-safe */
    LIST_ENTRY(mapped_file) entry;
};

static LIST_HEAD(, mapped_file) mapped_files;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t anonymous_bytes;

static struct mapped_file *mapped_file_at(const void *inside) {
    struct mapped_file *file;
    LIST_FOREACH (file, &mapped_files, entry)
        if ((uintptr_t)inside - (uintptr_t)file->region.start < file->region.bytes) break;
    return file;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    const struct mapped_file *file = mapped_file_at(info->si_addr);
    if (file) {
        /* All threads of a job fault at about the same time, and one message is enough. */
        while (atomic_flag_test_and_set(&reported)) pause();
        (void)!write(STDERR_FILENO, file->fault_message, strlen(file->fault_message));
        _exit(EXIT_TROUBLE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void prepare_fault_message(struct mapped_file *file, const char *cause) {
    FILE *words = fmemopen(file->fault_message, sizeof file->fault_message, "w");
    if (!words) return;
    fputs("uniqctl: ", words);
    text_put(words, file->name.text);
    fprintf(words, ": %s\n", cause);
    fclose(words);
}

static uniqd_status map_file(int fd, uint64_t bytes, const char *name, bool is_temporary,
                             struct mapping *out, uniqd_error *err) {
    struct mapped_file *file = malloc(sizeof *file);
    const int kept = file ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    const int access = PROT_READ | (is_temporary ? PROT_WRITE : 0);
    char *start = kept < 0 ? MAP_FAILED : mmap(NULL, bytes, access, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        error_format_errno(err, "cannot map %s", text_bytes(bytes).text);
        if (kept >= 0) close(kept);
        free(file);
        return UNIQD_E_SYSTEM;
    }
    *file = (struct mapped_file){{start, bytes}, kept, .name = text_shortened(name)};
    prepare_fault_message(file, is_temporary ? DISK_FULL : CUT_SHORT);
    pthread_mutex_lock(&list_lock);
    LIST_INSERT_HEAD(&mapped_files, file, entry);
    pthread_mutex_unlock(&list_lock);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    *out = file->region;
    return UNIQD_OK;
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
    char *start = !fits_in_memory(bytes) ? MAP_FAILED
                                         : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return reserve_on_disk(bytes, out, err);
    madvise(start, bytes, MADV_HUGEPAGE); /* only a hint: far fewer faults on a large result */
    anonymous_bytes += bytes;
    *out = (struct mapping){start, bytes};
    return UNIQD_OK;
}

uniqd_status memory_check_file(const void *inside, uniqd_error *err) {
    const struct mapped_file *file = mapped_file_at(inside);
    struct stat info;
    if (!file || fstat(file->fd, &info) != 0 || (uint64_t)info.st_size >= file->region.bytes)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "%s: " CUT_SHORT, file->name.text);
}

static void drop_pages(void *start, uint64_t first, uint64_t end) {
    madvise((char *)start + first * PAGE_TABLE_BYTES, (end - first) * PAGE_TABLE_BYTES,
            MADV_DONTNEED);
}

void memory_release(struct mapping *region) {
    if (!region->start) return;
    pthread_mutex_lock(&list_lock);
    struct mapped_file *file = mapped_file_at(region->start);
    if (file) LIST_REMOVE(file, entry);
    pthread_mutex_unlock(&list_lock);
    if (file) close(file->fd);
    else anonymous_bytes -= region->bytes;
    /* munmap() would tear down the page tables of a large file on one thread. */
    if (file)
        uniqd_parallel_for(region->bytes / PAGE_TABLE_BYTES, BYTES_PER_THREAD / PAGE_TABLE_BYTES,
                           drop_pages, region->start);
    free(file);
    munmap(region->start, region->bytes);
    *region = (struct mapping){0};
}
