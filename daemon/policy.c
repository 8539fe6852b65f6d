#include "daemon/policy.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"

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

static uniqd_status allow(struct policy *policy, uid_t uid, uniqd_error *err) {
    uid_t *grown = reallocarray(policy->allowed, policy->allowed_count + 1, sizeof uid);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "does not fit in memory");
    grown[policy->allowed_count++] = uid;
    policy->allowed = grown;
    return UNIQD_OK;
}

uniqd_status policy_allow_user(struct policy *policy, const char *name, uniqd_error *err) {
    uid_t uid;
    policy->is_closed = true;
    if (!find_user(name, &uid))
        return error_set(err, UNIQD_E_NOT_FOUND, "names %s, who is no user", quote(name).text);
    return allow(policy, uid, err);
}

uniqd_status policy_allow_group(struct policy *policy, const char *name, uniqd_error *err) {
    gid_t gid;
    const struct group *group = getgrnam(name);
    if (!group && parse_id(name, &gid)) group = getgrgid(gid);
    policy->is_closed = true;
    if (!group)
        return error_set(err, UNIQD_E_NOT_FOUND, "names %s, which is no group", quote(name).text);
    uid_t uid;
    for (char **member = group->gr_mem; *member; member++)
        if (find_user(*member, &uid)) TRY(allow(policy, uid, err));

    /* A group does not list those whose primary group it is. */
    uniqd_status status = UNIQD_OK;
    setpwent();
    for (const struct passwd *user; status == UNIQD_OK && (user = getpwent());)
        if (user->pw_gid == group->gr_gid) status = allow(policy, user->pw_uid, err);
    endpwent();
    return status;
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
    if (limits_set(&own->limits, quota, value, &cause) != UNIQD_OK) {
        own->has_bad_line = true;
        return error_set(err, UNIQD_E_INVALID, "%s; with this line, uid %u is not served",
                         cause.message, uid);
    }
    own->is_set[limit_called(quota)] = true;
    return UNIQD_OK;
}

void policy_free(struct policy *policy) {
    free(policy->allowed);
    free(policy->quotas);
    *policy = (struct policy){0};
}

bool policy_has_bad_quota(const struct policy *policy) {
    for (size_t i = 0; i < policy->quota_count; i++)
        if (policy->quotas[i].has_bad_line) return true;
    return false;
}

bool policy_allows(const struct policy *policy, uid_t uid) {
    if (uid == 0 || uid == getuid()) return true;
    const struct own_quotas *own = policy_quotas_of(policy, uid);
    if (own && own->has_bad_line) return false;
    if (!policy->is_closed) return true;
    for (size_t i = 0; i < policy->allowed_count; i++)
        if (policy->allowed[i] == uid) return true;
    return false;
}

struct own_quotas *policy_quotas_of(const struct policy *policy, uid_t uid) {
    for (size_t i = 0; i < policy->quota_count; i++)
        if (policy->quotas[i].uid == uid) return &policy->quotas[i];
    return NULL;
}
