#include "daemon/quota/quota.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/util/error.h"

static const struct account_info {
    enum limit cap, quota;
    const char *noun;
} account_infos[ACCOUNTS] = {
    [ACCOUNT_HOST] = {LIMIT_HOST_MEMORY, LIMIT_USER_HOST_MEMORY, "host memory"},
    [ACCOUNT_FIRST_GPU] = {LIMIT_GPU_MEMORY, LIMIT_USER_GPU_MEMORY, "GPU memory"},
    [ACCOUNT_PINNED] = {LIMIT_PINNED_MEMORY, LIMIT_USER_PINNED_MEMORY, "pinned memory"},
    [ACCOUNT_DISK] = {LIMIT_DISK, LIMIT_USER_DISK, "disk"},
    [ACCOUNT_CONNECTIONS] = {LIMIT_CONNECTIONS, LIMIT_USER_CONNECTIONS, "connections"},
    [ACCOUNT_JOBS] = {LIMIT_JOBS, LIMIT_USER_JOBS, "jobs"},
    [ACCOUNT_NAMES] = {LIMIT_NAMES, LIMIT_USER_NAMES, "named arrays"},
    [ACCOUNT_HANDLES] = {LIMIT_HANDLES, LIMIT_USER_HANDLES, "arrays"},
    [ACCOUNT_IMPORTS] = {LIMIT_IMPORTS, LIMIT_USER_IMPORTS, "device allocations"},
    [ACCOUNT_FILES] = {LIMIT_OPEN_FILES, LIMIT_USER_OPEN_FILES, "open files"},
};

static const struct account_info *info_of(enum account account) {
    return &account_infos[account < ACCOUNT_PINNED ? MIN(account, ACCOUNT_FIRST_GPU) : account];
}

uint64_t accounting_cap(const struct accounting *accounting, enum account account) {
    return limit_value(&accounting->limits, info_of(account)->cap, accounting->totals[account]);
}

static uint64_t quota_within(const struct user *user, enum account account, uint64_t cap) {
    const struct accounting *accounting = &user->users->accounting;
    const enum limit quota = info_of(account)->quota;
    const bool has_own = user->quotas && user->quotas->is_set[quota];
    return MIN(limit_value(has_own ? &user->quotas->limits : &accounting->limits, quota, cap), cap);
}

uint64_t user_quota(const struct user *user, enum account account) {
    return quota_within(user, account, accounting_cap(&user->users->accounting, account));
}

struct charge charge_for(struct user *user, enum account account, uint64_t amount) {
    if (limit_counts_bytes(info_of(account)->cap))
        amount = round_up(MIN(MAX(amount, 1), UINT64_MAX - CHARGE_UNIT), CHARGE_UNIT);
    return (struct charge){.user = user, .account = account, .amount = amount};
}

struct remaining {
    uint64_t of_quota, of_cap;
};

static uint64_t left_of(uint64_t limit, struct usage usage, bool after_reclaim) {
    return limit - MIN(limit, after_reclaim ? usage.unreclaimable : usage.used);
}

static struct remaining remaining_for(const struct user *user, enum account account,
                                      bool after_reclaim) {
    const struct accounting *accounting = &user->users->accounting;
    const uint64_t cap = accounting_cap(accounting, account);
    struct remaining left = {
        left_of(quota_within(user, account, cap), user->usage[account], after_reclaim),
        left_of(cap, accounting->usage[account], after_reclaim)};
    /* Other users must not be able to lock root out. */
    if (account == ACCOUNT_CONNECTIONS && user_is_root(user)) left.of_cap = UINT64_MAX;
    return left;
}

enum shortage charge_shortage(struct charge wanted) {
    const struct remaining left = remaining_for(wanted.user, wanted.account, false);
    if (wanted.amount > left.of_quota) return OVER_QUOTA;
    return wanted.amount > left.of_cap ? OVER_CAP : NO_SHORTAGE;
}

uint64_t charge_most(const struct user *user, enum account account) {
    const struct remaining left = remaining_for(user, account, true);
    return MIN(left.of_quota, left.of_cap);
}

static bool reclaim_for(struct charge wanted, struct remaining left) {
    const struct accounting *accounting = &wanted.user->users->accounting;
    return accounting->reclaim && wanted.amount <= user_quota(wanted.user, wanted.account) &&
           accounting->reclaim(wanted.user, wanted.account, wanted.amount > left.of_quota);
}

static uniqd_status check_limits(struct charge wanted, bool after_reclaim, const char *what,
                                 uniqd_error *err) {
    struct remaining left;
    do {
        left = remaining_for(wanted.user, wanted.account, after_reclaim);
        if (wanted.amount <= MIN(left.of_quota, left.of_cap)) return UNIQD_OK;
    } while (reclaim_for(wanted, left));

    const struct accounting *accounting = &wanted.user->users->accounting;
    const struct account_info *named = info_of(wanted.account);
    const bool is_quota = left.of_quota < left.of_cap;
    const uint64_t limit = is_quota ? user_quota(wanted.user, wanted.account)
                                    : accounting_cap(accounting, wanted.account);
    const char *name = limit_name(is_quota ? named->quota : named->cap);
    char holder[32] = "the daemon";
    if (is_quota) snprintf(holder, sizeof holder, "uid %u", wanted.user->uid);
    if (!limit_counts_bytes(named->cap))
        return error_set(err, UNIQD_E_LIMIT, "%s already has its limit of %" PRIu64 " %s (%s)",
                         holder, limit, named->noun, name);
    const bool is_small = MIN(wanted.amount, limit) < 16 * MIB && wanted.amount < GIB;
    const uint64_t unit = is_small ? KIB : MIB;
    const char *symbol = is_small ? "KiB" : "MiB";
    return error_set(err, UNIQD_E_LIMIT,
                     "%s needs %" PRIu64 " %s of %s, but %s has %" PRIu64
                     " %s left of its limit of "
                     "%" PRIu64 " %s (%s)",
                     what, divide_up(wanted.amount, unit), symbol, named->noun, holder,
                     MIN(left.of_quota, left.of_cap) / unit, symbol, limit / unit, symbol, name);
}

uniqd_status charge_check_possible(struct charge wanted, const char *what, uniqd_error *err) {
    return check_limits(wanted, true, what, err);
}

/* Unsigned sums wrap, so a negated amount takes away. */
static void add_to_usage(const struct charge *charge, uint64_t amount) {
    struct usage *both[] = {&charge->user->usage[charge->account],
                            &charge->user->users->accounting.usage[charge->account]};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->used += amount;
        if (!charge->is_reclaimable) both[i]->unreclaimable += amount;
    }
}

void charge_force(struct charge *charge, struct charge wanted) {
    add_to_usage(&wanted, wanted.amount);
    if (!charge->user) user_ref(wanted.user);
    wanted.amount += charge->amount;
    *charge = wanted;
}

uniqd_status charge_take(struct charge *charge, struct charge wanted, const char *what,
                         uniqd_error *err) {
    TRY(check_limits(wanted, false, what, err));
    charge_force(charge, wanted);
    return UNIQD_OK;
}

uniqd_status charge_grow(struct charge *charge, struct charge total, const char *what,
                         uniqd_error *err) {
    if (total.amount <= charge->amount) return UNIQD_OK;
    total.amount -= charge->amount;
    return charge_take(charge, total, what, err);
}

struct charge charge_move(struct charge *charge) {
    const struct charge moved = *charge;
    *charge = (struct charge){0};
    return moved;
}

void charge_release(struct charge *charge) {
    const struct charge ended = charge_move(charge);
    if (!ended.user) return;
    add_to_usage(&ended, -ended.amount);
    ended.user->users->accounting.refunds[ended.account]++;
    user_unref(ended.user);
}
