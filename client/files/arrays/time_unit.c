#include "client/files/arrays/time_unit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/util/base.h"

enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS };
enum { EPOCH_YEAR = 1970, TM_YEAR = 1900, DAY_SECONDS = 86400, FARTHEST_YEAR = 1000000000 };

static const struct {
    const char *name;
    int64_t parts; /* of the next finer one; months have no fixed number */
} bases[] = {{"Y", 12},    {"M", 0},     {"W", 7},     {"D", 24},    {"h", 60},
             {"m", 60},    {"s", 1000},  {"ms", 1000}, {"us", 1000}, {"ns", 1000},
             {"ps", 1000}, {"fs", 1000}, {"as", 0}};

bool time_unit_parse(const char *code, struct time_unit *out) {
    *out = (struct time_unit){code[0] == 'M', YEARS, 1};
    const char *rest = after_prefix(code, out->is_date ? "M8" : "m8");
    /* NumPy leaves the unit out when nothing but NaT has been there to give one. */
    if (!rest || *rest != '[') return rest && !*rest;
    const size_t digits = strspn(++rest, "0123456789");
    if (digits) out->multiple = strtoll(rest, NULL, 10);
    for (; out->base < COUNT_OF(bases); out->base++) {
        const char *end = after_prefix(rest + digits, bases[out->base].name);
        if (end && strcmp(end, "]") == 0) return out->multiple > 0 && out->multiple <= INT32_MAX;
    }
    return false;
}

static struct short_text unit_name(struct time_unit unit) {
    struct short_text out;
    /* A precision of 0 prints nothing for 0. */
    snprintf(out.text, sizeof out.text, "%.0" PRId64 "%s", unit.multiple > 1 ? unit.multiple : 0,
             bases[unit.base].name);
    return out;
}

struct short_text time_unit_code(struct time_unit unit) {
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%s[%.16s]", unit.is_date ? "M8" : "m8",
             unit_name(unit).text);
    return out;
}

bool time_unit_common(struct time_unit a, struct time_unit b, struct time_unit *out) {
    const bool needs_calendar = (a.base <= MONTHS) != (b.base <= MONTHS);
    *out = (struct time_unit){a.is_date, MAX(a.base, b.base), 1};
    if (a.base == b.base && a.multiple == b.multiple) out->multiple = a.multiple;
    if (needs_calendar) out->base = MAX(out->base, DAYS);
    return a.is_date == b.is_date && (a.is_date || !needs_calendar);
}

/* As gmtime_r(), which takes a lock that all threads share. False if the year does not fit. */
static bool split_seconds(int64_t seconds, struct tm *out) {
    /* Years start in March here, so that a leap day is the last of each cycle. */
    enum { YEAR = 365, FOUR_YEARS = 1461, CENTURY = 36524, ERA = 146097, EPOCH_DAY = 719468 };
    const int time = (int)((seconds % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS);
    const int64_t days = seconds / DAY_SECONDS - (seconds % DAY_SECONDS < 0) + EPOCH_DAY;
    const int64_t eras = days / ERA - (days % ERA < 0);
    int day = (int)(days - eras * ERA);
    const int centuries = MIN(day / CENTURY, 3);
    day -= centuries * CENTURY;
    const int fours = day / FOUR_YEARS, years = MIN(day % FOUR_YEARS / YEAR, 3);
    day -= fours * FOUR_YEARS + years * YEAR;
    const int month = (5 * day + 2) / 153; /* each five months from March have 153 days */
    const int64_t year = 400 * eras + (100 * centuries + 4 * fours + years) + (month >= 10);
    *out = (struct tm){.tm_sec = time % 60,
                       .tm_min = time / 60 % 60,
                       .tm_hour = time / 3600,
                       .tm_mday = day - (153 * month + 2) / 5 + 1,
                       .tm_mon = (month + 2) % 12};
    return !__builtin_sub_overflow(year, TM_YEAR, &out->tm_year);
}

static bool months_to_days(int64_t *count) {
    if (*count / 12 > FARTHEST_YEAR || *count / 12 < -FARTHEST_YEAR) return false;
    struct tm date = {.tm_year = (int)(*count / 12) + EPOCH_YEAR - TM_YEAR,
                      .tm_mon = (int)(*count % 12),
                      .tm_mday = 1};
    *count = timegm(&date) / DAY_SECONDS;
    return true;
}

bool time_convert(int64_t count, struct time_unit from, struct time_unit to, int64_t *out) {
    *out = count;
    if (count == UNIQD_NAT) return true;
    if (__builtin_mul_overflow(count, from.multiple / to.multiple, out)) return false;
    for (unsigned base = from.base; base < to.base; base = base == MONTHS ? DAYS : base + 1)
        if (base == MONTHS ? !months_to_days(out)
                           : __builtin_mul_overflow(*out, bases[base].parts, out))
            return false;
    return *out != UNIQD_NAT;
}

__extension__ typedef __int128 wide;

static wide attoseconds_in(unsigned base) {
    wide all = 1;
    for (; bases[base].parts; base++) all *= bases[base].parts;
    return all;
}

bool time_floor(struct moment moment, struct time_unit unit, int64_t *out, bool *is_exact) {
    wide ticks = moment.seconds * attoseconds_in(SECONDS) + moment.attoseconds;
    wide step = attoseconds_in(MAX(unit.base, WEEKS)) * unit.multiple;
    *is_exact = true;
    if (unit.base <= MONTHS) {
        struct tm date;
        split_seconds(moment.seconds, &date);
        *is_exact = date.tm_mday == 1 && ticks % attoseconds_in(DAYS) == 0;
        ticks = (date.tm_year + TM_YEAR - EPOCH_YEAR) * bases[YEARS].parts + date.tm_mon;
        step = (wide)(unit.base == YEARS ? bases[YEARS].parts : 1) * unit.multiple;
    }
    const wide count = ticks / step - (ticks % step < 0);
    *is_exact &= ticks % step == 0;
    *out = (int64_t)count;
    return count > UNIQD_NAT && count + !*is_exact <= INT64_MAX;
}

/* Splits a count into seconds and the digits of their fraction. */
static bool to_seconds(int64_t count, struct time_unit unit, int64_t *seconds, int64_t *fraction) {
    if (!time_convert(count, unit, (struct time_unit){true, MAX(unit.base, SECONDS), 1}, &count))
        return false;
    int64_t in_a_second = 1;
    for (unsigned base = SECONDS; base < unit.base; base++) in_a_second *= bases[base].parts;
    const bool borrows = count % in_a_second < 0;
    *seconds = count / in_a_second - borrows;
    *fraction = count % in_a_second + (borrows ? in_a_second : 0);
    return true;
}

struct short_text time_text(int64_t count, struct time_unit unit) {
    static const int left_out[] = {
        [YEARS] = 15, [MONTHS] = 12, [WEEKS] = 9, [DAYS] = 9, [HOURS] = 6, [MINUTES] = 3};
    struct short_text out = {"NaT"};
    if (count == UNIQD_NAT) return out;
    int64_t seconds, fraction;
    struct tm date;
    if (!unit.is_date || !to_seconds(count, unit, &seconds, &fraction) ||
        !split_seconds(seconds, &date)) {
        snprintf(out.text, sizeof out.text, "%" PRId64 " %s%.16s", count,
                 unit.multiple > 1 ? "x " : "", unit_name(unit).text);
        return out;
    }
    const int length = snprintf(out.text, sizeof out.text, "%04" PRId64 "-%02d-%02dT%02d:%02d:%02d",
                                (int64_t)date.tm_year + TM_YEAR, date.tm_mon + 1, date.tm_mday,
                                date.tm_hour, date.tm_min, date.tm_sec);
    if (unit.base < SECONDS) out.text[length - left_out[unit.base]] = '\0';
    if (unit.base > SECONDS)
        snprintf(out.text + length, sizeof out.text - (size_t)length, ".%0*" PRId64,
                 3 * (int)MIN(unit.base - SECONDS, 6), fraction);
    return out;
}
