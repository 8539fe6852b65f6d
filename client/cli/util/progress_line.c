#include "client/cli/util/progress_line.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/files/util/progress.h"
#include "client/files/util/text.h"
#include "proto/util/base.h"
#include "proto/util/unicode.h"

enum { QUIET_US = 500000, REDRAW_US = 200000, SECOND_US = 1000000, USUAL_COLUMNS = 80 };

#define WIPE_LINE "\r\x1b[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopping = PTHREAD_COND_INITIALIZER;

static struct {
    pthread_t thread;
    bool is_running;
    _Atomic bool has_drawn;
    const char *doing;
    struct short_text name;
    uint64_t total;
    _Atomic uint64_t done;
    unsigned member, members;
} work;

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

static void describe(FILE *to, uint64_t seconds) {
    fprintf(to, "%" PRIu64 " s: ", seconds);
    if (work.members) fprintf(to, "%u of %u, ", work.member + 1, work.members);
    if (work.total) fprintf(to, "%" PRIu64 "%% ", MIN(100 * work.done / work.total, 100));
    fprintf(to, "%s ", work.doing);
    text_put(to, work.name.text);
}

/* A line that wrapped could not be wiped; no character is wider than it has bytes. */
static void draw(uint64_t seconds) {
    char line[512] = "";
    FILE *text = fmemopen(line, sizeof line - 1, "w");
    if (!text) return;
    describe(text, seconds);
    fclose(text);
    const size_t columns = (size_t)terminal_columns();
    fprintf(stderr, WIPE_LINE "%.*s", (int)utf8_fit(line, columns - 1), line);
}

static bool is_in_background(void) {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void progress_wipe(void) {
    if (atomic_exchange(&work.has_drawn, false)) fputs(WIPE_LINE, stderr);
}

static void *keep_drawing(void *unused) {
    const uint64_t start = now_us();
    pthread_mutex_lock(&lock);
    for (uint64_t due = start + QUIET_US; work.is_running;) {
        const struct timespec until = {(time_t)(due / SECOND_US), (long)(due % SECOND_US * 1000)};
        if (!pthread_cond_clockwait(&stopping, &lock, CLOCK_MONOTONIC, &until)) continue;
        due = now_us() + REDRAW_US;
        if (!work.doing || is_in_background()) continue;
        draw((now_us() - start) / SECOND_US);
        work.has_drawn = true;
    }
    pthread_mutex_unlock(&lock);
    progress_wipe();
    return NULL;
}

static void on_begin(const char *doing, const char *name, uint64_t total) {
    pthread_mutex_lock(&lock);
    work.doing = doing;
    work.name = text_shortened(name);
    work.total = total;
    work.done = 0;
    pthread_mutex_unlock(&lock);
}

static void on_add(uint64_t done) { work.done += done; }

void progress_start(void) {
    static const struct progress_observer observer = {on_begin, on_add};
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return;
    progress_observe(&observer);
    work.is_running = true;
    if (pthread_create(&work.thread, NULL, keep_drawing, NULL) != 0) work.is_running = false;
}

void progress_stop(void) {
    if (!work.is_running) return;
    pthread_mutex_lock(&lock);
    work.is_running = false;
    pthread_cond_signal(&stopping);
    pthread_mutex_unlock(&lock);
    pthread_join(work.thread, NULL);
}

void progress_at_member(unsigned index, unsigned count) {
    pthread_mutex_lock(&lock);
    work.member = index;
    work.members = count;
    pthread_mutex_unlock(&lock);
}
