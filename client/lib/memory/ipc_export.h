/* Loans: the CUDA allocations of this process that the daemon has open.
 *
 * The memory of an open allocation does not come back when its owner frees it, so a loan ends with
 * its job. Opening is slow, though, so a few small ones are kept while the card has room. A thread,
 * which lives only while there are loans, ends the idle ones.
 */
#pragma once

#include "client/lib/memory/cuda_driver.h"
#include "client/lib/transport/rpc.h"

struct loan {
    struct device_pointer memory;
    bool is_buffer; /* the library's own, which carries memory that has no handle */
    struct lease lease;
    unsigned users;
    bool is_recalled; /* it ends with its last user, and gets no new one */
    uint64_t idle_since_us;
    LIST_ENTRY(loan) entry;
};

struct loans {
    struct channel *channel;
    LIST_HEAD(, loan) all;
    unsigned ending;                    /* off the list, and waiting for the daemon or the driver */
    uint64_t had_room_at_us[MAX_CARDS]; /* when each card was last seen not to be short */
    bool has_reaper, is_closing;
    bool must_join; /* a reaper has run, and may have ended */
    pthread_t reaper;
    pthread_cond_t changed;
};

/* Also after a fork, since the child has none of its parent's CUDA memory. */
void loans_init(struct loans *loans, struct channel *channel);
void loans_destroy(struct loans *loans);

/* These two give a loan with one more user. The second has a buffer of at least that size. */
uniqd_status loan_hold(struct loans *loans, const struct device_pointer *memory, struct loan **out,
                       uniqd_error *err);
uniqd_status loan_take_buffer(struct loans *loans, void *context, uint64_t bytes, struct loan **out,
                              uniqd_error *err);
/* Accepts NULL, and may wait for the daemon. */
void loan_let_go(struct loans *loans, struct loan *loan, struct patience patience);

/* Gives it a lease on the present link, unless it has one. Fails as ask_here() does. */
uniqd_status loan_lend(struct loans *loans, struct loan *loan, struct patience patience,
                       uniqd_error *err);

/* Ends the loan that the address lies in, or with NULL all. One in use ends with its last user. */
void loans_recall(struct loans *loans, const void *address, struct patience patience);
