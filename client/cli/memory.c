#include "client/cli/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/exit.h"
#include "client/cli/text.h"
#include "proto/base.h"
#include "proto/error.h"

#define CUT_SHORT "the file was cut short, or its disk failed, while it was being read"

/* A slot is free while its region has no start. */
static struct mapped_file {
    struct region region;
    int fd;
    struct phrase name;
    char last_words[512]; /* made beforehand: a signal handler cannot format */
} mapped_files[8];

static struct mapped_file *mapped_file_at(const char *start) {
    for (size_t i = 0; i < COUNT_OF(mapped_files); i++)
        if (mapped_files[i].region.start == start) return &mapped_files[i];
    return NULL;
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    for (size_t i = 0; i < COUNT_OF(mapped_files); i++) {
        const struct mapped_file *file = &mapped_files[i];
        if ((uintptr_t)info->si_addr - (uintptr_t)file->region.start >= file->region.bytes)
            continue;
        /* Every thread of a scan faults at about the same time, and one message is enough. */
        while (atomic_flag_test_and_set(&reported)) pause();
        (void)!write(STDERR_FILENO, file->last_words, strlen(file->last_words));
        _exit(EXIT_TROUBLE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void prepare_last_words(struct mapped_file *file) {
    FILE *words = fmemopen(file->last_words, sizeof file->last_words, "w");
    if (!words) return;
    fputs("uniqctl: ", words);
    text_put(words, file->name.text);
    fputs(": " CUT_SHORT "\n", words);
    fclose(words);
}

uniqd_status memory_reserve(uint64_t bytes, struct region *out, uniqd_error *err) {
    bytes = MAX(bytes, 1);
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot reserve %s", text_bytes(bytes).text);
    madvise(start, bytes, MADV_HUGEPAGE); /* only a hint: far fewer faults on a large result */
    *out = (struct region){start, bytes};
    return UNIQD_OK;
}

uniqd_status memory_map(int fd, uint64_t bytes, const char *name, struct region *out,
                        uniqd_error *err) {
    struct mapped_file *file = mapped_file_at(NULL);
    if (!file) return error_set(err, UNIQD_E_LIMIT, "too many files are mapped at once");
    const int kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    char *start = kept < 0 ? MAP_FAILED : mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        error_format_errno(err, "cannot map it");
        if (kept >= 0) close(kept);
        return UNIQD_E_SYSTEM;
    }
    *file = (struct mapped_file){{start, bytes}, kept, .name = text_shortened(name)};
    prepare_last_words(file);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    *out = file->region;
    return UNIQD_OK;
}

static bool has_shrunk(const struct mapped_file *file) {
    struct stat facts;
    return file->region.start && fstat(file->fd, &facts) == 0 &&
           (uint64_t)facts.st_size < file->region.bytes;
}

uniqd_status memory_check_files(uniqd_error *err) {
    for (size_t i = 0; i < COUNT_OF(mapped_files); i++)
        if (has_shrunk(&mapped_files[i]))
            return error_set(err, UNIQD_E_SYSTEM, "%s: " CUT_SHORT, mapped_files[i].name.text);
    return UNIQD_OK;
}

void memory_release(struct region *region) {
    if (!region->start) return;
    struct mapped_file *file = mapped_file_at(region->start);
    if (file) {
        close(file->fd);
        file->region = (struct region){0};
    }
    munmap(region->start, region->bytes);
    *region = (struct region){0};
}

uint64_t memory_installed(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}
