/* The access policy: who is served, and whose quotas differ.
 *
 * Names are looked up as the settings are read, and a caller's groups by quota/groups.c.
 */
#pragma once

#include <sys/types.h>

#include "daemon/config/limits.h"

struct own_quotas {
    uid_t uid;
    bool has_bad_line; /* which bars the user, whose quota was perhaps meant to be lower */
    bool is_set[LIMIT_COUNT];
    struct limits limits;
};

struct ids {
    id_t *all;
    size_t count;
};

/* Zeroed, it serves everyone alike. */
struct policy {
    bool is_closed;           /* to all but those allowed, root and the daemon's own user */
    bool trusts_any_root;     /* also one that may be in a container */
    struct ids users, groups; /* those allowed */
    struct own_quotas *quotas;
    size_t quota_count;
};

/* Each takes a name or a number. For an unknown one the status is UNIQD_E_NOT_FOUND; the policy is
 * then still fit to use, and no more open than was meant. */
bool find_user(const char *name, uid_t *out);
uniqd_status policy_allow_user(struct policy *policy, const char *name, uniqd_error *err);
uniqd_status policy_allow_group(struct policy *policy, const char *name, uniqd_error *err);
uniqd_status policy_set_quota(struct policy *policy, const char *user, const char *quota,
                              const char *value, uniqd_error *err);
void policy_free(struct policy *policy);

bool policy_has_bad_quota(const struct policy *policy);

enum access { ACCESS_DENIED, ACCESS_ALLOWED, ACCESS_BY_GROUP };

enum access policy_access(const struct policy *policy, uid_t uid);
bool policy_allows_any(const struct policy *policy, const struct ids *groups);
/* NULL for a user with none. */
struct own_quotas *policy_quotas_of(const struct policy *policy, uid_t uid);
