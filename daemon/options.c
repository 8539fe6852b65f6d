#include "daemon/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/packet.h"

enum { MAX_CPU_THREADS = 1024 };

#define AS_HELP(tag, name, fallback, ...) "  " name "=" fallback "\n"

const char options_help[] =
    "Usage: uniqd [OPTION]...\n"
    "Runs unique, count and equal jobs for many processes, on the GPU when there is one.\n"
    "\n"
    "  --runtime-dir DIR  holds uniqd.sock (unix://) and uniqd.ipc (ipc://)\n"
    "                     default: $XDG_RUNTIME_DIR/uniqd, or /run/uniqd for root\n"
    "  --state-dir DIR    holds the named arrays, and the tokens file for tcp://\n"
    "                     default: ~/.local/state/uniqd, or /var/lib/uniqd for root\n"
    "  --listen URL       also listen on tcp://127.0.0.1:PORT, ipc://PATH or unix://PATH\n"
    "  --gpus LIST        all (default), none, or nvidia-smi's numbers or UUIDs: 0,1\n"
    "  --cpu-threads N    default: one for each core\n"
    "  --cpu-isa NAME     portable, avx2 or avx512; default: the best at hand\n"
    "  --slice-bytes N    what a job may read before others get a turn\n"
    "  --limit NAME=VALUE a number, a size such as 4G, or a percentage; may be repeated\n"
    "  --help, --version\n"
    "\n"
    "The limits and their defaults. A user's percentage is of the limit before it.\n" LIMITS(
        AS_HELP);

static const struct option long_options[] = {
    {"runtime-dir", required_argument, NULL, 'r'},
    {"state-dir", required_argument, NULL, 's'},
    {"listen", required_argument, NULL, 'l'},
    {"gpus", required_argument, NULL, 'g'},
    {"cpu-threads", required_argument, NULL, 't'},
    {"cpu-isa", required_argument, NULL, 'i'},
    {"slice-bytes", required_argument, NULL, 'b'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"limit", required_argument, NULL, 'L'},
    {0},
};

static void set_default_dirs(struct options *options) {
    const char *state_home = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (getuid() == 0) snprintf(options->runtime_dir, PATH_MAX, SYSTEM_RUNTIME_DIR);
    else user_runtime_dir(options->runtime_dir, PATH_MAX);

    if (getuid() == 0 || !home) snprintf(options->state_dir, PATH_MAX, "/var/lib/uniqd");
    else if (state_home && *state_home)
        snprintf(options->state_dir, PATH_MAX, "%s/uniqd", state_home);
    else snprintf(options->state_dir, PATH_MAX, "%s/.local/state/uniqd", home);
}

static uniqd_status parse_dir(const char *option, const char *text, char out[PATH_MAX],
                              uniqd_error *err) {
    if (*text && snprintf(out, PATH_MAX, "%s", text) < PATH_MAX) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s is %s", option, *text ? "too long" : "empty");
}

static uniqd_status parse_number(const char *option, const char *text, uint64_t most, uint64_t *out,
                                 uniqd_error *err) {
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *out >= 1 && *out <= most)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s takes a number from 1 to %" PRIu64 ", not '%s'",
                     option, most, text);
}

static uniqd_status parse_isa(const char *text, enum cpu_isa *out, uniqd_error *err) {
    if (strcmp(text, "portable") == 0) *out = CPU_PORTABLE;
    else if (strcmp(text, "avx2") == 0) *out = CPU_AVX2;
    else if (strcmp(text, "avx512") == 0) *out = CPU_AVX512;
    else
        return error_set(err, UNIQD_E_INVALID, "--cpu-isa takes portable, avx2 or avx512, not '%s'",
                         text);
    return UNIQD_OK;
}

static uniqd_status parse_limit(const char *text, struct limits *out, uniqd_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals) return error_set(err, UNIQD_E_INVALID, "--limit takes NAME=VALUE, not '%s'", text);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    return limits_set(out, name, equals + 1, err);
}

static uniqd_status apply(int option, const char *value, struct options *out, uniqd_error *err) {
    uint64_t threads;
    switch (option) {
    case 'r': return parse_dir("--runtime-dir", value, out->runtime_dir, err);
    case 's': return parse_dir("--state-dir", value, out->state_dir, err);
    case 'i': return parse_isa(value, &out->cpu.isa, err);
    case 'L': return parse_limit(value, &out->limits, err);
    case 'b': return parse_number("--slice-bytes", value, 2 * GIB, &out->slice_bytes, err);
    case 't':
        TRY(parse_number("--cpu-threads", value, MAX_CPU_THREADS, &threads, err));
        out->cpu.threads = (unsigned)threads;
        break;
    case 'l':
        if (out->listen_count == MAX_EXTRA_ENDPOINTS)
            return error_set(err, UNIQD_E_LIMIT, "--listen may be given %d times at most",
                             MAX_EXTRA_ENDPOINTS);
        out->listen[out->listen_count++] = value;
        break;
    case 'g': out->gpus = value; break;
    case 'h': out->help = true; break;
    default: out->version = true;
    }
    return UNIQD_OK;
}

uniqd_status options_parse(int argc, char **argv, struct options *out, uniqd_error *err) {
    *out = (struct options){.gpus = "all"};
    set_default_dirs(out);
    limits_set_defaults(&out->limits);
    for (;;) {
        const char *argument = argv[optind];
        const int option = getopt_long(argc, argv, "+:h", long_options, NULL);
        if (option == ':') return error_set(err, UNIQD_E_INVALID, "%s needs a value", argument);
        if (option == -1 && optind == argc) return UNIQD_OK;
        if (option == -1 || option == '?')
            return error_set(err, UNIQD_E_INVALID, "unknown argument '%s'; try --help", argument);
        TRY(apply(option, optarg, out, err));
    }
}
