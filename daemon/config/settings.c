#include "daemon/config/settings.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util/log.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { MAX_CPU_THREADS = 1024, MAX_DRAIN_SECONDS = 3600, MAX_TOKEN_SECONDS = 600 };

static uniqd_status parse_text(const char *text, void *field, size_t size, uniqd_error *err) {
    if (!*text || strlen(text) >= size)
        return error_set(err, UNIQD_E_INVALID, "is %s", *text ? "too long" : "empty");
    /* Padded with zeros, since a reload compares whole fields. */
    memcpy(memset(field, 0, size), text, strlen(text) + 1);
    return UNIQD_OK;
}

static uniqd_status parse_number(const char *text, unsigned least, unsigned most, unsigned *out,
                                 uniqd_error *err) {
    char *end;
    const unsigned long long number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number < least || number > most)
        return error_set(err, UNIQD_E_INVALID, "takes a number from %u to %u, not '%s'", least,
                         most, text);
    *out = (unsigned)number;
    return UNIQD_OK;
}

static uniqd_status parse_threads(const char *text, void *field, size_t size, uniqd_error *err) {
    return parse_number(text, 1, MAX_CPU_THREADS, field, err);
}

static uniqd_status parse_slice(const char *text, void *field, size_t size, uniqd_error *err) {
    return parse_number(text, 1, 2 * GIB, field, err);
}

static uniqd_status parse_drain(const char *text, void *field, size_t size, uniqd_error *err) {
    return parse_number(text, 0, MAX_DRAIN_SECONDS, field, err);
}

static uniqd_status parse_token_seconds(const char *text, void *field, size_t size,
                                        uniqd_error *err) {
    return parse_number(text, 1, MAX_TOKEN_SECONDS, field, err);
}

static uniqd_status parse_share(const char *text, void *field, size_t size, uniqd_error *err) {
    char digits[8];
    const size_t length = strcspn(text, "%");
    snprintf(digits, sizeof digits, "%.*s", (int)length, text);
    if (length < sizeof digits && strcmp(text + length, "%") == 0 &&
        parse_number(digits, 1, 100, field, NULL) == UNIQD_OK)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "takes a whole percentage from 1%% to 100%%, not '%s'",
                     text);
}

/* Only a host that is spelled out reaches beyond loopback. */
static uniqd_status parse_host_and_port(const char *text, void *field, size_t size,
                                        uniqd_error *err) {
    const char *colon = strrchr(text, ':');
    unsigned port;
    if (colon == text || strpbrk(text, "/@") ||
        parse_number(colon ? colon + 1 : text, 0, UINT16_MAX, &port, NULL) != UNIQD_OK)
        return error_set(err, UNIQD_E_INVALID, "takes PORT or HOST:PORT, not '%s'", text);
    char on_loopback[32];
    snprintf(on_loopback, sizeof on_loopback, "127.0.0.1:%u", port);
    return parse_text(colon ? text : on_loopback, field, size, err);
}

static uniqd_status parse_isa(const char *text, void *field, size_t size, uniqd_error *err) {
    enum cpu_isa *isa = field;
    if (strcmp(text, "portable") == 0) *isa = CPU_PORTABLE;
    else if (strcmp(text, "avx2") == 0) *isa = CPU_AVX2;
    else if (strcmp(text, "avx512") == 0) *isa = CPU_AVX512;
    else return error_set(err, UNIQD_E_INVALID, "takes portable, avx2 or avx512, not '%s'", text);
    return UNIQD_OK;
}

static uniqd_status parse_url(const char *text, void *field, size_t size, uniqd_error *err) {
    struct urls *urls = field;
    const size_t scheme_length = strspn(text, "abcdefghijklmnopqrstuvwxyz+");
    if (!scheme_length || !after_prefix(text + scheme_length, "://"))
        return error_set(err, UNIQD_E_INVALID, "takes a URL such as tcp://127.0.0.1:7070, not '%s'",
                         text);
    if (urls->count == MAX_EXTRA_ENDPOINTS)
        return error_set(err, UNIQD_E_LIMIT, "may be given %d times at most", MAX_EXTRA_ENDPOINTS);
    return parse_text(text, urls->all[urls->count++], sizeof *urls->all, err);
}

/* Words are set apart by commas or blanks. An unknown name does not hide those after it. */
static uniqd_status parse_list(const char *text, void *field,
                               uniqd_status (*add)(void *, const char *, uniqd_error *),
                               uniqd_error *err) {
    static const char separators[] = ", \t";
    text += strspn(text, separators);
    if (!*text) return error_set(err, UNIQD_E_INVALID, "is empty");
    uniqd_status unknown = UNIQD_OK;
    while (*text) {
        char word[LOGIN_NAME_MAX];
        const size_t length = strcspn(text, separators);
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        const uniqd_status status = add(field, word, err);
        if (status == UNIQD_E_NOT_FOUND) unknown = status;
        else TRY(status);
        text += length + strspn(text + length, separators);
    }
    return unknown;
}

static uniqd_status add_gpu(void *field, const char *name, uniqd_error *err) {
    struct gpu_choice *choice = field;
    if (name[strspn(name, "0123456789")] && strncasecmp(name, "GPU-", strlen("GPU-")) != 0)
        return error_set(err, UNIQD_E_INVALID,
                         "takes all, none, or nvidia-smi's numbers or UUIDs, not '%s'", name);
    if (choice->count == MAX_GPUS)
        return error_set(err, UNIQD_E_LIMIT, "names more than %d GPUs", MAX_GPUS);
    return parse_text(name, choice->names[choice->count++], sizeof *choice->names, err);
}

static uniqd_status parse_gpus(const char *text, void *field, size_t size, uniqd_error *err) {
    struct gpu_choice *choice = field;
    *choice = (struct gpu_choice){.takes_all = strcasecmp(text, "all") == 0};
    if (choice->takes_all || strcasecmp(text, "none") == 0) return UNIQD_OK;
    return parse_list(text, choice, add_gpu, err);
}

static uniqd_status add_user(void *policy, const char *name, uniqd_error *err) {
    return policy_allow_user(policy, name, err);
}

static uniqd_status add_group(void *policy, const char *name, uniqd_error *err) {
    return policy_allow_group(policy, name, err);
}

static uniqd_status parse_users(const char *text, void *field, size_t size, uniqd_error *err) {
    return parse_list(text, field, add_user, err);
}

static uniqd_status parse_groups(const char *text, void *field, size_t size, uniqd_error *err) {
    return parse_list(text, field, add_group, err);
}

static uniqd_status parse_trust(const char *text, void *field, size_t size, uniqd_error *err) {
    bool *trusts_any = field;
    *trusts_any = strcmp(text, "any") == 0;
    if (*trusts_any || strcmp(text, "host") == 0) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "takes host or any, not '%s'", text);
}

#define FIELD(name) offsetof(struct options, name), sizeof((struct options *)0)->name

const struct setting settings[] = {
    {"daemon", "runtime_dir", "DIR", FIELD(runtime_dir), parse_text, NULL, SETTING_IS_PATH,
     "holds the sockets (default: $XDG_RUNTIME_DIR/uniqd, or /run/uniqd for the system)"},
    {"daemon", "state_dir", "DIR", FIELD(state_dir), parse_text, NULL, SETTING_IS_PATH,
     "holds named arrays and tokens (default: ~/.local/state/uniqd, or the system's "
     "/var/lib/uniqd)"},
    {"daemon", "listen", "URL", FIELD(listen), parse_url, NULL, 0,
     "also tls+tcp://HOST:PORT, tcp://127.0.0.1:PORT, ipc://PATH or unix://PATH; may be repeated"},
    {"daemon", "tls_certificate", "FILE", FIELD(tls_certificate), parse_text, NULL, SETTING_IS_PATH,
     "for tls+tcp://, in PEM: the daemon's certificate, then any intermediate ones"},
    {"daemon", "tls_key", "FILE", FIELD(tls_key), parse_text, NULL, SETTING_IS_PATH,
     "its private key, in PEM, with no passphrase and closed to other users"},
    {"daemon", "token_seconds", "N", FIELD(token_seconds), parse_token_seconds, "10", 0,
     "how long a TCP connection may stay without showing a good token"},
    {"daemon", "metrics_listen", "[HOST:]PORT", FIELD(metrics_listen), parse_host_and_port, NULL, 0,
     "serve /metrics by HTTP, to anyone who reaches it; with no HOST on loopback (default: off)"},
    {"daemon", "gpus", "LIST", FIELD(gpus), parse_gpus, "all", SETTING_RELOADS,
     "all, none, or nvidia-smi's numbers or UUIDs: 0,1"},
    {"daemon", "gpu_share", "PERCENT", FIELD(gpu_share), parse_share, "5%", SETTING_RELOADS,
     "how much of a GPU's time the daemon may take while other programs compute on it"},
    {"daemon", "cpu_threads", "N", FIELD(cpu.threads), parse_threads, NULL, 0,
     "threads for jobs on the CPU (default: one for each core that the daemon may use)"},
    {"daemon", "cpu_isa", "NAME", FIELD(cpu.isa), parse_isa, NULL, 0,
     "portable, avx2 or avx512 (default: the best at hand)"},
    {"daemon", "slice_bytes", "N", FIELD(slice_bytes), parse_slice, NULL, 0,
     "what a job may read before others get a turn (default: each device's own choice)"},
    {"daemon", "drain_seconds", "N", FIELD(drain_seconds), parse_drain, "10", SETTING_RELOADS,
     "how long jobs may go on when the daemon stops or their GPU is taken back"},
    {"access", "allow_users", "LIST", FIELD(policy), parse_users, NULL, SETTING_RELOADS,
     "serve only these users and those of allow_groups (default: everyone)"},
    {"access", "allow_groups", "LIST", FIELD(policy), parse_groups, NULL, SETTING_RELOADS,
     "serve only these groups' members and allow_users (default: everyone)"},
    {"access", "trust_root", "WHICH", FIELD(policy.trusts_any_root), parse_trust, "host",
     SETTING_RELOADS, "who oversees other users: the host's root, or any, also a container's"},
    {0},
};
static_assert(COUNT_OF(settings) <= MAX_SETTINGS, "raise MAX_SETTINGS");

const struct own_option own_options[] = {
    {"--config FILE",
     "the configuration file (default: ~/.config/uniqd/uniqd.conf, or " SYSTEM_CONFIG
     " for the system; with --runtime-dir, none)"},
    {"--system", "be the system's daemon, with its file and folders, as one that root starts is"},
    {"--limit NAME=VALUE", "a number, a size such as 4G, or a percentage; may be repeated"},
    {"--check-config", "check the settings and the files that they name, and exit"},
    {"--list-gpus", "print the GPUs that CUDA finds, and exit"},
    {"--help, --version", "print that, and exit"},
    {0},
};

const struct setting *setting_called(const char *key) {
    for (const struct setting *setting = settings; setting->key; setting++)
        if (strcmp(setting->key, key) == 0) return setting;
    return NULL;
}

uniqd_status setting_apply(const struct setting *setting, const char *spelling, const char *text,
                           struct options *options, uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status =
        setting->parse(text, (char *)options + setting->offset, setting->size, &cause);
    return status == UNIQD_OK ? status : error_set(err, status, "%s %s", spelling, cause.message);
}

void settings_reload(struct options *running, const struct options *fresh) {
    for (const struct setting *setting = settings; setting->key; setting++) {
        char *field = (char *)running + setting->offset;
        const char *wanted = (const char *)fresh + setting->offset;
        if (setting->flags & SETTING_RELOADS) memcpy(field, wanted, setting->size);
        else if (memcmp(field, wanted, setting->size) != 0)
            log_warning("%s has changed, which takes a restart", setting->key);
    }
}
