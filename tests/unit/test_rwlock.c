/* The FIFO reader-writer lock. */
#include "daemon/util/rwlock.h"
#include "tests/support/harness.h"

enum { MAX_TICKETS = 8 };

static struct lock_ticket tickets[MAX_TICKETS];
static char trace[32];

static void note(char event) { trace[strlen(trace)] = event; }

static void on_granted(struct lock_ticket *ticket) { note((char)('0' + (ticket - tickets))); }

/* In a script, r and w queue the next ticket, j joins with it, and a digit releases that one. The
 * trace has the number of each ticket as it is granted, and a dot for each release. */
static const struct {
    const char *name, *script, *trace;
} scripts[] = {
    {"readers share", "rrr", "012"},
    {"a writer excludes readers", "wrr0", "0.12"},
    {"a writer waits for every reader", "rrw10", "01..2"},
    {"a late reader does not overtake a writer", "rwr01", "0.1.2"},
    {"writers go in order", "www01", "0.1.2"},
    {"readers are granted up to the next writer", "wrrwr0123", "0.12..3.4"},
    {"a writer that gives up lets readers join", "rwr1", "0.2"},
    {"a waiter that gives up grants nothing early", "wrw10", "0..2"},
    {"a writer waits for one that joined after it", "rwj02", "0..1"},
    {"an emptied lock is free", "w0w", "0.1"},
};

START_TEST(tickets_are_granted_in_order) {
    struct rwlock lock = TAILQ_HEAD_INITIALIZER(lock);
    struct lock_ticket *next = tickets;
    memset(trace, 0, sizeof trace);
    for (const char *step = scripts[_i].script; *step; step++) {
        if (*step == 'r' || *step == 'w') {
            *next = (struct lock_ticket){.writes = *step == 'w', .on_granted = on_granted};
            rwlock_acquire(&lock, next++);
        } else if (*step == 'j') {
            rwlock_join(&lock, next++);
        } else {
            note('.');
            rwlock_release(&lock, &tickets[*step - '0']);
        }
    }
    ck_assert_msg(strcmp(trace, scripts[_i].trace) == 0, "%s: got %s", scripts[_i].name, trace);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("rwlock");
    test_add_rows(test_case(suite, "grants"), tickets_are_granted_in_order, scripts);
    return suite;
}
