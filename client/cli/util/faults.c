#include "client/cli/util/faults.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/util/exit.h"
#include "client/files/util/memory.h"
#include "client/files/util/text.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define CUT_SHORT "the file was cut short, or its disk failed, while it was being read"
#define DISK_FULL "no room for a temporary file; set TMPDIR to a folder on a larger disk"

struct mapped_file {
    struct mapping region;
    int fd;
    struct short_text name;
    char fault_message[512]; /* preformatted: printf() is not async-signal-safe */
    LIST_ENTRY(mapped_file) entry;
};

static LIST_HEAD(, mapped_file) mapped_files;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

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

static bool add_file(struct mapping region, int fd, const char *name, bool is_temporary) {
    struct mapped_file *file = malloc(sizeof *file);
    const int kept = file ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (kept < 0) {
        free(file);
        return false;
    }
    *file = (struct mapped_file){region, kept, .name = text_shortened(name)};
    prepare_fault_message(file, is_temporary ? DISK_FULL : CUT_SHORT);
    pthread_mutex_lock(&list_lock);
    LIST_INSERT_HEAD(&mapped_files, file, entry);
    pthread_mutex_unlock(&list_lock);
    return true;
}

static void remove_file(struct mapping region) {
    pthread_mutex_lock(&list_lock);
    struct mapped_file *file = mapped_file_at(region.start);
    if (file) LIST_REMOVE(file, entry);
    pthread_mutex_unlock(&list_lock);
    if (file) close(file->fd);
    free(file);
}

static uniqd_status check_file(const void *inside, uniqd_error *err) {
    const struct mapped_file *file = mapped_file_at(inside);
    struct stat info;
    if (!file || fstat(file->fd, &info) != 0 || (uint64_t)info.st_size >= file->region.bytes)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "%s: " CUT_SHORT, file->name.text);
}

void faults_init(void) {
    static const struct mapping_observer observer = {add_file, remove_file, check_file};
    memory_observe(&observer);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
