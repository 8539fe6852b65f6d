#include "daemon/config/limits.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

/* Set in a setting that counts millionths of a whole. */
#define IS_FRACTION (UINT64_C(1) << 63)
/* Sums of amounts this large do not overflow, and a double holds each exactly. */
#define MAX_AMOUNT (UINT64_C(1) << 52)
enum { MILLION = 1000000 };

#define AS_ROW(tag, ...) {__VA_ARGS__},
static const struct {
    const char *name, *fallback;
    bool counts_bytes, takes_percentage;
} rows[] = {LIMITS(AS_ROW)};

const char *limit_name(enum limit limit) { return rows[limit].name; }

bool limit_counts_bytes(enum limit limit) { return rows[limit].counts_bytes; }

/* 0 unless it is K, M, G or T, alone or before B or iB. */
static uint64_t bytes_in(const char *unit) {
    static const char letters[] = "KMGT";
    const char *letter = *unit ? strchr(letters, toupper((unsigned char)*unit)) : NULL;
    if (!letter || (unit[1] && strcmp(unit + 1, "B") != 0 && strcmp(unit + 1, "iB") != 0)) return 0;
    return KIB << 10 * (letter - letters);
}

static bool parse(enum limit limit, const char *text, uint64_t *out) {
    char *unit;
    const double number = strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, "0123456789.")) return false;
    if (strcmp(unit, "%") == 0) {
        if (!rows[limit].takes_percentage || number > 100) return false;
        *out = IS_FRACTION | (uint64_t)(number * MILLION / 100);
        return true;
    }
    const uint64_t scale = *unit ? bytes_in(unit) : 1;
    if (*unit ? !scale || !rows[limit].counts_bytes : strchr(text, '.') != NULL) return false;
    if (number * (double)scale > (double)MAX_AMOUNT) return false;
    *out = (uint64_t)(number * (double)scale);
    return true;
}

enum limit limit_called(const char *name) {
    enum limit limit = 0;
    while (limit < LIMIT_COUNT && strcmp(name, rows[limit].name) != 0) limit++;
    return limit;
}

uniqd_status limits_set(struct limits *limits, const char *name, const char *value,
                        uniqd_error *err) {
    const enum limit limit = limit_called(name);
    if (limit == LIMIT_COUNT)
        return error_set(err, UNIQD_E_INVALID, "there is no limit called '%s'; try --help", name);
    uint64_t setting;
    if (!parse(limit, value, &setting))
        return error_set(err, UNIQD_E_INVALID, "%s takes %s%s, not '%s'", name,
                         rows[limit].counts_bytes ? "a size such as 512M or 4G" : "a whole number",
                         rows[limit].takes_percentage ? ", or a percentage up to 100%" : "", value);
    limits->settings[limit] = setting;
    return UNIQD_OK;
}

void limits_set_defaults(struct limits *limits) {
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        limits_set(limits, rows[limit].name, rows[limit].fallback, NULL);
}

uint64_t limit_value(const struct limits *limits, enum limit limit, uint64_t whole) {
    const uint64_t setting = limits->settings[limit];
    if (!(setting & IS_FRACTION)) return setting;
    const uint64_t millionths = setting & ~IS_FRACTION;
    return whole / MILLION * millionths + whole % MILLION * millionths / MILLION;
}
