/* Reserves a device's memory, by evicting cached copies, or by waiting for jobs to end.
 *
 * Each user's waiters are served in FIFO order, and users round-robin. A waiter must hold no
 * scratch and no copy, so that two can never deadlock. Asking a GPU that has no context for memory
 * makes it take one, and it has none to give until then.
 */
#pragma once

#include "daemon/device/device.h"

struct memory_waiter {
    struct charge wanted;
    const char *what;
    struct charge *charge; /* where it is put */
    /* After a wait: UNIQD_OK, or why it cannot be had. */
    void (*answer)(struct memory_waiter *waiter, uniqd_status status, const uniqd_error *error);
    TAILQ_ENTRY(memory_waiter) of_user, in_queue;
};

/* Takes the charge if that needs no more than evicting copies that nobody is using. */
bool reservation_try(struct device *device, struct charge *charge, struct charge wanted);

/* The same for a cached copy, which is then loading and has no data; see cache_insert(). Or NULL.
 */
struct copy *reservation_try_copy(struct device *device, struct user *user, uint64_t bytes,
                                  struct copy **slot);

/* UNIQD_OK, UNIQD_E_LIMIT if no wait would help, or UNIQD_E_AGAIN with the answer to come. */
uniqd_status reservation_wait(struct device *device, struct memory_waiter *waiter,
                              uniqd_error *err);
void reservation_withdraw(struct device *device, struct memory_waiter *waiter);

/* Answers the waiters that can be, if anything has been refunded since the last look. */
void reservation_review(struct device *device);
void reservation_refuse_all(struct device *device, uniqd_status status, const uniqd_error *error);
