#include "daemon/config/policy.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

static bool parse_id(const char *text, id_t *out) {
    const unsigned long long number = strtoull(text, NULL, 10);
    *out = (id_t)number;
    return *text && !text[strspn(text, "0123456789")] && number < (id_t)-1;
}

bool find_user(const char *name, uid_t *out) {
    const struct passwd *entry = getpwnam(name);
    if (entry) *out = entry->pw_uid;
    return entry || parse_id(name, out);
}

static uniqd_status add_id(struct ids *ids, id_t id, uniqd_error *err) {
    id_t *grown = reallocarray(ids->all, ids->count + 1, sizeof id);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "does not fit in memory");
    grown[ids->count++] = id;
    ids->all = grown;
    return UNIQD_OK;
}

static bool has_id(const struct ids *ids, id_t id) {
    for (size_t i = 0; i < ids->count; i++)
        if (ids->all[i] == id) return true;
    return false;
}

uniqd_status policy_allow_user(struct policy *policy, const char *name, uniqd_error *err) {
    uid_t uid;
    policy->is_closed = true;
    if (!find_user(name, &uid))
        return error_set(err, UNIQD_E_NOT_FOUND, "names %s, who is no user", quote(name).text);
    return add_id(&policy->users, uid, err);
}

uniqd_status policy_allow_group(struct policy *policy, const char *name, uniqd_error *err) {
    gid_t gid;
    const struct group *group = getgrnam(name);
    if (!group && parse_id(name, &gid)) group = getgrgid(gid);
    policy->is_closed = true;
    if (!group)
        return error_set(err, UNIQD_E_NOT_FOUND, "names %s, which is no group", quote(name).text);
    return add_id(&policy->groups, group->gr_gid, err);
}

static uniqd_status set_own_quota(struct own_quotas *own, const char *quota, const char *value,
                                  uniqd_error *err) {
    const enum limit limit = limit_called(quota);
    if (limit == LIMIT_COUNT)
        return error_set(err, UNIQD_E_INVALID, "expected a quota = value, not %s",
                         quote(quota).text);
    if (!after_prefix(quota, "user_"))
        return error_set(err, UNIQD_E_INVALID,
                         "%s belongs under [limits]; a user's own quotas start with user_", quota);
    TRY(limits_set(&own->limits, quota, value, err));
    own->is_set[limit] = true;
    return UNIQD_OK;
}

uniqd_status policy_set_quota(struct policy *policy, const char *user, const char *quota,
                              const char *value, uniqd_error *err) {
    uid_t uid;
    if (!find_user(user, &uid))
        return error_set(err, UNIQD_E_NOT_FOUND, "the heading names %s, who is no user",
                         quote(user).text);
    struct own_quotas *own = policy_quotas_of(policy, uid);
    if (!own) {
        own = reallocarray(policy->quotas, policy->quota_count + 1, sizeof *own);
        if (!own) return error_set(err, UNIQD_E_NOMEM, "no memory for another user's quotas");
        policy->quotas = own;
        own += policy->quota_count++;
        *own = (struct own_quotas){.uid = uid};
    }
    uniqd_error cause;
    if (set_own_quota(own, quota, value, &cause) == UNIQD_OK) return UNIQD_OK;
    own->has_bad_line = true;
    return error_set(err, UNIQD_E_INVALID, "%s; with this line, uid %u is not served",
                     cause.message, uid);
}

void policy_free(struct policy *policy) {
    free(policy->users.all);
    free(policy->groups.all);
    free(policy->quotas);
    *policy = (struct policy){0};
}

bool policy_has_bad_quota(const struct policy *policy) {
    for (size_t i = 0; i < policy->quota_count; i++)
        if (policy->quotas[i].has_bad_line) return true;
    return false;
}

enum access policy_access(const struct policy *policy, uid_t uid) {
    if (uid == 0 || uid == getuid()) return ACCESS_ALLOWED;
    const struct own_quotas *own = policy_quotas_of(policy, uid);
    if (own && own->has_bad_line) return ACCESS_DENIED;
    if (!policy->is_closed || has_id(&policy->users, uid)) return ACCESS_ALLOWED;
    return policy->groups.count ? ACCESS_BY_GROUP : ACCESS_DENIED;
}

bool policy_allows_any(const struct policy *policy, const struct ids *groups) {
    for (size_t i = 0; i < groups->count; i++)
        if (has_id(&policy->groups, groups->all[i])) return true;
    return false;
}

struct own_quotas *policy_quotas_of(const struct policy *policy, uid_t uid) {
    for (size_t i = 0; i < policy->quota_count; i++)
        if (policy->quotas[i].uid == uid) return &policy->quotas[i];
    return NULL;
}
