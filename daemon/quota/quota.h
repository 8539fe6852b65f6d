/* Resource accounting: each charge is checked against a machine-wide cap and a quota for each user.
 *
 * An object carries its charge, and releases it when it is freed.
 */
#pragma once

#include "daemon/quota/user.h"

uint64_t accounting_cap(const struct accounting *accounting, enum account account);
uint64_t user_quota(const struct user *user, enum account account);

/* Zeroed, it holds nothing. */
struct charge {
    struct user *user;
    enum account account;
    uint64_t amount;
    bool is_reclaimable; /* scratch or a cached copy */
};

/* Allocators round up, so a million one-byte arrays must not come free. */
enum { CHARGE_UNIT = 4096 };

/* The charge for that amount, not yet taken. Bytes are rounded up. */
struct charge charge_for(struct user *user, enum account account, uint64_t amount);

enum shortage { NO_SHORTAGE, OVER_QUOTA, OVER_CAP };

enum shortage charge_shortage(struct charge wanted);
/* The most that the user could have once everything reclaimable is freed. */
uint64_t charge_most(const struct user *user, enum account account);
/* UNIQD_E_LIMIT, naming the limit, if it is more than that. */
uniqd_status charge_check_possible(struct charge wanted, const char *what, uniqd_error *err);

/* Adds to a charge that is empty or of the same kind. A refusal names the limit. */
uniqd_status charge_take(struct charge *charge, struct charge wanted, const char *what,
                         uniqd_error *err);
/* The same for as much as the charge lacks of that total. */
uniqd_status charge_grow(struct charge *charge, struct charge total, const char *what,
                         uniqd_error *err);
/* Adds what exists already and cannot be refused. */
void charge_force(struct charge *charge, struct charge wanted);
void charge_release(struct charge *charge);
/* Leaves it empty. */
struct charge charge_move(struct charge *charge);
