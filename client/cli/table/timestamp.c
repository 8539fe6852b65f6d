#include "client/cli/table/timestamp.h"

#include "proto/util/base.h"

enum { MONTHS = 12, DAYS_BEFORE_1970 = 719528 };

const char *resolution_code(enum resolution unit) {
    static const char *const codes[] = {"M8[D]", "M8[s]", "M8[ms]", "M8[us]", "M8[ns]"};
    return codes[unit];
}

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

/* Takes 24-01-31 or 09:30:00 as one word. */
static inline bool take_three_pairs(struct cell *rest, char mark, int out[3]) {
    const uint64_t marks = 0x0000010000010000, digits = 0x0101000101000101;
    uint64_t word;
    if (cell_bytes(*rest) < sizeof word) return false;
    memcpy(&word, rest->start, sizeof word);
    word ^= digits * '0' + marks * (uint64_t)mark;
    if ((word | (word + digits * (0x80 - 10) + marks * 0x7f)) & (digits + marks) * 0x80)
        return false;
    word = word * 10 + (word >> 8);
    for (int i = 0; i < 3; i++) out[i] = (uint8_t)(word >> 24 * i);
    rest->start += sizeof word;
    return true;
}

static inline bool count_days(int year, int month, int day, int64_t *out) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (month < 1 || month > MONTHS) return false;
    const unsigned years = (unsigned)year, centuries = (years + 99) / 100;
    const bool leaps = (years == 100 * centuries ? centuries : years) % 4 == 0;
    if (day < 1 || day > days_before[month] - days_before[month - 1] + (leaps & (month == 2)))
        return false;
    const int leap_days = (int)((years + 3) / 4 - centuries + (centuries + 3) / 4);
    const int days = year * 365 + leap_days + days_before[month - 1] + (leaps & (month > 2)) + day;
    *out = days - 1 - DAYS_BEFORE_1970;
    return true;
}

static inline bool set_date(int year, int month, int day, struct timestamp *out) {
    if (!count_days(year, month, day, &out->seconds)) return false;
    out->seconds *= DAY_SECONDS;
    return true;
}

static inline bool take_date(struct cell *rest, int64_t *days) {
    int century, date[3];
    return take_pair(rest, 99, &century) && take_three_pairs(rest, '-', date) &&
           count_days(century * 100 + date[0], date[1], date[2], days);
}

__attribute__((flatten)) bool timestamp_parse_day(struct cell cell, int64_t *out) {
    return take_date(&cell, out) && !cell_bytes(cell);
}

static inline bool take_fraction(struct cell *rest, struct timestamp *out) {
    static const int32_t worths[] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    size_t count = 0;
    int32_t sum = 0;
    for (; count < cell_bytes(*rest) && is_digit(rest->start[count]); count++) {
        if (count < COUNT_OF(worths)) sum += (rest->start[count] - '0') * worths[count];
        else if (rest->start[count] != '0') return false;
    }
    rest->start += count;
    out->nanoseconds = sum;
    out->unit = IN_SECONDS + (sum != 0) + (sum % 1000000 != 0) + (sum % 1000 != 0);
    return count;
}

/* Hours, minutes and perhaps seconds. */
static inline bool take_clock(struct cell *rest, int clock[3], struct timestamp *out) {
    if (!take_three_pairs(rest, ':', clock)) {
        if (cell_bytes(*rest) > 1 && is_digit(rest->start[0]) && rest->start[1] == ':')
            clock[0] = *rest->start++ - '0';
        else if (!take_pair(rest, 23, &clock[0])) return false;
        if (!take(rest, ':') || !take_pair(rest, 59, &clock[1])) return false;
        if (!take(rest, ':')) return true;
        if (!take_pair(rest, 59, &clock[2])) return false;
    }
    if (clock[0] > 23 || clock[1] > 59 || clock[2] > 59) return false;
    return !(take(rest, '.') || take(rest, ',')) || take_fraction(rest, out);
}

static inline bool take_time(struct cell *rest, struct timestamp *out) {
    int clock[3] = {0};
    out->unit = IN_SECONDS;
    if (!take_clock(rest, clock, out)) return false;
    int hour = clock[0];
    const char *half = rest->start + (cell_bytes(*rest) && *rest->start == ' ');
    if (rest->end - half >= 2 && (half[1] | ' ') == 'm') {
        const bool is_late = (*half | ' ') == 'p';
        if (!(is_late || (*half | ' ') == 'a') || !hour || hour > 12) return false;
        hour = hour % 12 + 12 * is_late;
        rest->start = half + 2;
    }
    out->seconds += hour * 3600 + clock[1] * 60 + clock[2];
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

static inline bool is_time_of_day(struct cell rest, struct timestamp *out) {
    if (!cell_bytes(rest)) return true;
    if (!(take(&rest, 'T') || take(&rest, ' ')) || !take_time(&rest, out)) return false;
    return !cell_bytes(rest) || is_zone(rest, out);
}

__attribute__((flatten)) bool timestamp_parse(struct cell cell, struct timestamp *out) {
    *out = (struct timestamp){0};
    if (!take_date(&cell, &out->seconds)) return false;
    out->seconds *= DAY_SECONDS;
    return is_time_of_day(cell, out);
}

struct date_part {
    enum { SHORT_NUMBER, YEAR, MONTH_NAME } kind;
    int value;
};

int month_named(struct cell word) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (int i = 0; cell_bytes(word) >= 3 && i < MONTHS; i++)
        if ((*word.start | ' ') == *months[i] &&
            strncasecmp(word.start, months[i], cell_bytes(word)) == 0)
            return i + 1;
    return 0;
}

static bool take_month_name(struct cell *rest, struct date_part *out) {
    const char *word = rest->start;
    while (cell_bytes(*rest) && is_letter(*rest->start)) rest->start++;
    *out = (struct date_part){MONTH_NAME, month_named((struct cell){word, rest->start})};
    return out->value;
}

static bool take_part(struct cell *rest, struct date_part *out) {
    int digits = 0, value = 0;
    for (; digits <= 4 && cell_bytes(*rest) && is_digit(*rest->start); digits++)
        value = value * 10 + (*rest->start++ - '0');
    *out = (struct date_part){digits == 4 ? YEAR : SHORT_NUMBER, value};
    if (!digits) return take_month_name(rest, out);
    return digits <= 2 || (digits == 4 && value >= 1000);
}

static char take_mark(struct cell *rest) {
    for (const char *mark = "/.-,"; *mark; mark++)
        if (take(rest, *mark)) return *mark;
    return 0;
}

bool timestamp_parse_any(struct cell cell, bool day_first, struct timestamp *out) {
    struct date_part parts[3];
    char marks[2];
    *out = (struct timestamp){0};
    for (int i = 0; i < 3; i++) {
        if (i) marks[i - 1] = take_mark(&cell);
        if (i) take(&cell, ' ');
        if (!take_part(&cell, &parts[i])) return false;
    }
    const bool year_first = parts[0].kind == YEAR;
    const struct date_part year = parts[year_first ? 0 : 2], *pair = parts + year_first;
    if (year.kind != YEAR || pair[0].kind == YEAR || pair[1].kind == YEAR) return false;
    if (pair[0].kind != pair[1].kind) {
        day_first = pair[1].kind == MONTH_NAME;
    } else if (pair[0].kind == MONTH_NAME || marks[0] != marks[1] || !marks[0] || marks[0] == ',') {
        return false;
    } else if (year_first) {
        day_first = false;
    } else if (pair[0].value > MONTHS || pair[1].value > MONTHS) {
        day_first = pair[0].value > MONTHS;
        out->order = day_first ? DAY_FIRST : MONTH_FIRST;
    } else if (pair[0].value != pair[1].value) {
        out->order = EITHER_FIRST;
    }
    if (cell_bytes(cell) > 1) take(&cell, ',');
    return set_date(year.value, pair[day_first].value, pair[!day_first].value, out) &&
           is_time_of_day(cell, out);
}

bool timestamp_parse_as(struct cell cell, const char *format, struct timestamp *out) {
    enum { UNSET = -1, LONGEST = 80 };
    char text[LONGEST + 1];
    if (cell_bytes(cell) > LONGEST) return false;
    char *end = mempcpy(text, cell.start, cell_bytes(cell));
    *end = '\0';
    struct tm parts = {.tm_year = 70, .tm_mday = 1, .tm_hour = UNSET, .tm_gmtoff = UNSET};
    struct cell rest = {strptime(text, format, &parts), end};
    *out = (struct timestamp){.has_zone = parts.tm_gmtoff != UNSET};
    /* %Y also takes the 24 of 01/02/24, which nobody means as the year 24. */
    const int year = parts.tm_year + 1900;
    if (!rest.start || year < 100 || year > 9999 ||
        !set_date(year, parts.tm_mon + 1, parts.tm_mday, out))
        return false;
    if (parts.tm_hour == UNSET) return !out->has_zone && is_time_of_day(rest, out);
    out->unit = IN_SECONDS;
    out->seconds += parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec;
    if (out->has_zone) out->seconds -= parts.tm_gmtoff;
    const bool ends_in_seconds = text_ends_with(format, "%S") || text_ends_with(format, "%T");
    if (ends_in_seconds && take(&rest, '.') && !take_fraction(&rest, out)) return false;
    return !cell_bytes(rest);
}
