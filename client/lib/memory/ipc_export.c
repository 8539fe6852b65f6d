#include "client/lib/memory/ipc_export.h"

#include <signal.h>
#include <stdlib.h>

#include "proto/util/error.h"

enum { IDLE_US = 500000, LOOK_EVERY_US = 250000 };

/* Idle loans hold no more than the first, and none are kept on a card with less than the second. */
#define MAX_IDLE_BYTES (64 * MIB)
#define MIN_FREE_BYTES GIB
/* Asking CUDA for the free memory at each small job would slow it. */
enum { ROOM_LASTS_US = 10000 };

/* A handle grants the whole of a block this large, so a buffer shares its blocks with nothing. */
#define BLOCK_BYTES (2 * MIB)

void loans_init(struct loans *loans, struct channel *channel) {
    struct loan *next;
    for (struct loan *loan = LIST_FIRST(&loans->all); loan; loan = next) {
        next = LIST_NEXT(loan, entry);
        free(loan);
    }
    *loans = (struct loans){.channel = channel, .changed = PTHREAD_COND_INITIALIZER};
}

/* Ending */

/* The daemon closes it first: CUDA promises nothing for memory that is freed while it is open. */
static void end(struct loans *loans, struct loan *loan, struct patience patience) {
    LIST_REMOVE(loan, entry);
    loans->ending++;
    lease_end(loans->channel, loan->lease, patience);
    if (loan->is_buffer) {
        channel_unlock(loans->channel);
        driver_free(&loan->memory);
        channel_lock(loans->channel);
    }
    free(loan);
    loans->ending--;
    pthread_cond_broadcast(&loans->changed);
}

/* Each end lets go of the lock, so the search starts anew. */
static void end_recalled(struct loans *loans, struct patience patience) {
    for (struct loan *loan = LIST_FIRST(&loans->all); loan;) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow LIST_REMOVE's back pointer
        const bool is_due = loan->is_recalled && !loan->users;
        if (is_due) end(loans, loan, patience);
        loan = is_due ? LIST_FIRST(&loans->all) : LIST_NEXT(loan, entry);
    }
}

/* It asks with the lock held, so that the loan stays as it is. */
static bool card_has_room(struct loans *loans, const struct loan *loan, uint64_t now) {
    uint64_t *seen_at = &loans->had_room_at_us[(unsigned)loan->memory.card % MAX_CARDS];
    if (now - *seen_at < ROOM_LASTS_US) return true;
    /* The context is gone if its device was reset. */
    if (!driver_still_has(&loan->memory) ||
        driver_free_bytes(loan->memory.context) < MIN_FREE_BYTES)
        return false;
    *seen_at = now;
    return true;
}

/* The list has the most recently used first. */
static void recall_surplus(struct loans *loans, uint64_t now) {
    uint64_t idle_bytes = 0;
    struct loan *loan;
    LIST_FOREACH (loan, &loans->all, entry) {
        if (loan->users || loan->is_recalled) continue;
        const uint64_t bytes = round_up(loan->memory.bytes, BLOCK_BYTES);
        loan->is_recalled = idle_bytes + bytes > MAX_IDLE_BYTES || !card_has_room(loans, loan, now);
        if (!loan->is_recalled) idle_bytes += bytes;
    }
}

static void end_idle(struct loans *loans, uint64_t idle_us, struct patience patience) {
    const uint64_t now = now_us();
    struct loan *loan;
    LIST_FOREACH (loan, &loans->all, entry)
        loan->is_recalled |= !loan->users && now - loan->idle_since_us >= idle_us;
    recall_surplus(loans, now);
    end_recalled(loans, patience);
}

void loans_recall(struct loans *loans, const void *address, struct patience patience) {
    struct loan *loan;
    LIST_FOREACH (loan, &loans->all, entry)
        loan->is_recalled |=
            !address || (uintptr_t)address - (uintptr_t)loan->memory.base < loan->memory.bytes;
    end_recalled(loans, patience);
    /* The reaper may have had it already. */
    while (loans->ending) pthread_cond_wait(&loans->changed, &loans->channel->lock);
}

void loans_destroy(struct loans *loans) {
    /* Overdue from the start, so that a daemon which has stopped answering is found out. */
    const struct patience patience = {.deadline = now_us()};
    loans->is_closing = true;
    pthread_cond_broadcast(&loans->changed);
    if (loans->ending && loans->channel->link)
        ask_here(loans->channel, outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO), patience, NULL,
                 NULL);
    loans_recall(loans, NULL, patience);
    while (loans->has_reaper) pthread_cond_wait(&loans->changed, &loans->channel->lock);
    if (loans->must_join) pthread_join(loans->reaper, NULL);
}

static void *reap(void *context) {
    struct loans *loans = context;
    channel_lock(loans->channel);
    while (!loans->is_closing && !LIST_EMPTY(&loans->all)) {
        const uint64_t wake_us = now_us() + LOOK_EVERY_US;
        const struct timespec wake = {(time_t)(wake_us / 1000000),
                                      (long)(wake_us % 1000000 * 1000)};
        pthread_cond_clockwait(&loans->changed, &loans->channel->lock, CLOCK_MONOTONIC, &wake);
        if (!loans->is_closing)
            end_idle(loans, IDLE_US, (struct patience){.deadline = NO_DEADLINE});
    }
    loans->has_reaper = false;
    pthread_cond_broadcast(&loans->changed);
    channel_unlock(loans->channel);
    return NULL;
}

/* It blocks every signal, which the program's own threads expect to get. */
static void start_reaper(struct loans *loans) {
    if (loans->must_join) pthread_join(loans->reaper, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    loans->has_reaper = loans->must_join = pthread_create(&loans->reaper, NULL, reap, loans) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void loan_let_go(struct loans *loans, struct loan *loan, struct patience patience) {
    if (!loan || --loan->users) return;
    loan->idle_since_us = now_us();
    LIST_REMOVE(loan, entry);
    LIST_INSERT_HEAD(&loans->all, loan, entry);
    recall_surplus(loans, loan->idle_since_us);
    if (!loans->has_reaper && !loan->is_recalled) start_reaper(loans);
    loan->is_recalled |= !loans->has_reaper;
    /* First, or another thread could end it while this one returned to a caller who frees it. */
    if (loan->is_recalled) end(loans, loan, patience);
    end_recalled(loans, patience);
}

/* Beginning */

static uniqd_status add(struct loans *loans, const struct device_pointer *memory, bool is_buffer,
                        struct loan **out, uniqd_error *err) {
    struct loan *loan = malloc(sizeof *loan);
    if (!loan) return error_set(err, UNIQD_E_NOMEM, "no memory for a device array");
    *loan = (struct loan){.memory = *memory, .is_buffer = is_buffer, .users = 1};
    struct loan *older;
    LIST_FOREACH (older, &loans->all, entry)
        older->is_recalled |= !driver_still_has(&older->memory);
    LIST_INSERT_HEAD(&loans->all, loan, entry);
    *out = loan;
    return UNIQD_OK;
}

uniqd_status loan_hold(struct loans *loans, const struct device_pointer *memory, struct loan **out,
                       uniqd_error *err) {
    struct loan *loan;
    LIST_FOREACH (loan, &loans->all, entry) {
        if (loan->is_recalled || loan->memory.buffer_id != memory->buffer_id) continue;
        loan->users++;
        *out = loan;
        return UNIQD_OK;
    }
    return add(loans, memory, false, out, err);
}

uniqd_status loan_take_buffer(struct loans *loans, void *context, uint64_t bytes, struct loan **out,
                              uniqd_error *err) {
    bytes = round_up(bytes, BLOCK_BYTES);
    struct loan *loan;
    LIST_FOREACH (loan, &loans->all, entry) {
        const struct device_pointer *memory = &loan->memory;
        if (!loan->is_buffer || loan->users || loan->is_recalled || memory->context != context ||
            memory->bytes < bytes || memory->bytes > 2 * bytes || !driver_still_has(memory))
            continue;
        /* A daemon that was given up for lost may yet wake and write to what it had open. */
        if (loan->lease.handle && !lease_is_live(loans->channel, loan->lease)) continue;
        loan->users = 1;
        *out = loan;
        return UNIQD_OK;
    }
    struct device_pointer memory;
    channel_unlock(loans->channel);
    uniqd_status status = driver_alloc(context, bytes, &memory, err);
    channel_lock(loans->channel);
    if (status != UNIQD_OK) return status;
    status = add(loans, &memory, true, out, err);
    if (status != UNIQD_OK) driver_free(&memory);
    return status;
}

uniqd_status loan_lend(struct loans *loans, struct loan *loan, struct patience patience,
                       uniqd_error *err) {
    struct channel *channel = loans->channel;
    if (lease_is_live(channel, loan->lease)) return UNIQD_OK;
    struct exported_memory exported;
    channel_unlock(channel);
    uniqd_status status = driver_export(&loan->memory, &exported, err);
    channel_lock(channel);
    if (status != UNIQD_OK) return status;

    /* CUDA may refuse an allocation while a freed one at its address is still open. */
    end_recalled(loans, patience);
    struct lease lease;
    status = lease_imported(channel, &exported, patience, &lease, err);
    if (status == UNIQD_E_LIMIT || status == UNIQD_E_DEVICE) {
        end_idle(loans, 0, patience);
        status = lease_imported(channel, &exported, patience, &lease, err);
    }
    if (status != UNIQD_OK) return status;
    /* Another thread may have lent it meanwhile. */
    if (lease_is_live(channel, loan->lease)) lease_end(channel, lease, patience);
    else loan->lease = lease;
    return UNIQD_OK;
}
