#include "client/files/util/progress.h"

static const struct progress_observer *current;

void progress_observe(const struct progress_observer *observer) { current = observer; }

void progress_begin(const char *doing, const char *name, uint64_t total) {
    if (current) current->begin(doing, name, total);
}

void progress_add(uint64_t done) {
    if (current) current->add(done);
}
