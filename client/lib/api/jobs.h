/* The jobs that were submitted and are not yet collected. */
#pragma once

#include <sys/queue.h>
#include <uniqd.h>

TAILQ_HEAD(submission_list, submission);

struct submissions {
    struct submission_list open; /* in flight, or with copies still to bring home or release */
    struct submission_list done; /* they have let go of the caller's arrays */
    unsigned answered;           /* open ones that wait only for a thread to finish them */
    uint64_t staged_bytes;       /* of all the open ones */
    uint64_t last_ticket;
};

void submissions_init(struct submissions *submissions);

/* Frees them as they are, leaving their regions to regions_destroy() or regions_after_fork(). */
void submissions_forget(struct submissions *submissions);

/* Returns once the daemon has let go of them all, and forgets them. */
void submissions_cancel_all(uniqd_client *client);
