#include "client/cli/table/timestamp.h"

#include "proto/util/base.h"

enum { DAY = 86400, BILLION = 1000000000, DAYS_BEFORE_1970 = 719528 };

static const struct {
    const char *code;
    int32_t per_second;
} units[] = {
    {"M8[D]", 0}, {"M8[s]", 1}, {"M8[ms]", 1000}, {"M8[us]", 1000000}, {"M8[ns]", BILLION}};

const char *resolution_code(enum resolution unit) { return units[unit].code; }

static inline bool take(struct cell *rest, char c) {
    if (rest->start == rest->end || *rest->start != c) return false;
    rest->start++;
    return true;
}

static inline bool take_pair(struct cell *rest, int most, int *out) {
    if (cell_bytes(*rest) < 2 || !is_digit(rest->start[0]) || !is_digit(rest->start[1]))
        return false;
    *out = (rest->start[0] - '0') * 10 + (rest->start[1] - '0');
    rest->start += 2;
    return *out <= most;
}

static bool take_date(struct cell *rest, struct timestamp *out) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int century, year, month, day;
    if (!take_pair(rest, 99, &century) || !take_pair(rest, 99, &year) || !take(rest, '-') ||
        !take_pair(rest, 12, &month) || !take(rest, '-') || !take_pair(rest, 31, &day) || !month)
        return false;
    const bool leaps = (year ? year : century) % 4 == 0;
    if (!day || day > days_before[month] - days_before[month - 1] + (leaps && month == 2))
        return false;
    year += century * 100;
    const int leap_days = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    const int days = year * 365 + leap_days + days_before[month - 1] + (leaps && month > 2) + day;
    out->seconds = (int64_t)(days - 1 - DAYS_BEFORE_1970) * DAY;
    return true;
}

static bool take_fraction(struct cell *rest, struct timestamp *out) {
    const char *first = rest->start;
    for (int worth = BILLION / 10; rest->start < rest->end && is_digit(*rest->start); worth /= 10) {
        const int digit = *rest->start++ - '0';
        if (digit && !worth) return false;
        out->nanoseconds += digit * worth;
    }
    while (out->nanoseconds % (BILLION / units[out->unit].per_second)) out->unit++;
    return rest->start > first;
}

static bool take_time(struct cell *rest, struct timestamp *out) {
    int hour, minute, second = 0;
    out->unit = IN_SECONDS;
    if (!take_pair(rest, 23, &hour) || !take(rest, ':') || !take_pair(rest, 59, &minute))
        return false;
    if (take(rest, ':')) {
        if (!take_pair(rest, 59, &second)) return false;
        if ((take(rest, '.') || take(rest, ',')) && !take_fraction(rest, out)) return false;
    }
    out->seconds += hour * 3600 + minute * 60 + second;
    return true;
}

static bool is_zone(struct cell rest, struct timestamp *out) {
    out->has_zone = true;
    take(&rest, ' ');
    if (cell_is(rest, "Z") || cell_is(rest, "UTC")) return true;
    const bool behind = take(&rest, '-');
    int hours, minutes = 0;
    if (!(behind || take(&rest, '+')) || !take_pair(&rest, 23, &hours)) return false;
    if ((take(&rest, ':') || cell_bytes(rest)) && !take_pair(&rest, 59, &minutes)) return false;
    out->seconds += (behind ? 60 : -60) * (hours * 60 + minutes);
    return !cell_bytes(rest);
}

bool timestamp_parse(struct cell cell, struct timestamp *out) {
    *out = (struct timestamp){0};
    if (!take_date(&cell, out)) return false;
    if (!cell_bytes(cell)) return true;
    if (!(take(&cell, 'T') || take(&cell, ' ')) || !take_time(&cell, out)) return false;
    return !cell_bytes(cell) || is_zone(cell, out);
}

static bool names_month(struct cell word) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t i = 0; cell_bytes(word) >= 3 && i < COUNT_OF(months); i++)
        if ((*word.start | ' ') == *months[i] &&
            strncasecmp(word.start, months[i], cell_bytes(word)) == 0)
            return true;
    return false;
}

bool timestamp_is_lookalike(struct cell cell) {
    unsigned years = 0, short_numbers = 0, months = 0;
    char mark = 0;
    for (int i = 0; i < 3 && cell_bytes(cell); i++) {
        struct cell part = {cell.start, cell.start};
        const bool is_number = is_digit(*part.start);
        while (part.end < cell.end && (is_number ? is_digit(*part.end) : is_letter(*part.end)))
            part.end++;
        if (is_number && cell_bytes(part) <= 2) short_numbers++;
        else if (is_number && cell_bytes(part) == 4 && *part.start <= '2') years++;
        else if (names_month(part)) months++;
        else return false;
        cell.start = part.end;
        if (i == 2) break;
        if (cell_bytes(cell) && strchr("/.-,", *cell.start)) mark = *cell.start++;
        take(&cell, ' ');
    }
    if (years + short_numbers + months < 3 || !short_numbers || years > 1 || months > 1)
        return false;
    if (cell_bytes(cell) && *cell.start != ' ' && *cell.start != 'T') return false;
    return months || mark == '/' || (years && mark); /* 1.2.3 is a version */
}

bool timestamp_count(const struct timestamp *timestamp, enum resolution unit, int64_t *out) {
    const int32_t per_second = units[unit].per_second;
    if (unit <= IN_SECONDS) {
        *out = unit == IN_DAYS ? timestamp->seconds / DAY : timestamp->seconds;
        return true;
    }
    return !__builtin_mul_overflow(timestamp->seconds, per_second, out) &&
           !__builtin_add_overflow(*out, timestamp->nanoseconds / (BILLION / per_second), out);
}
