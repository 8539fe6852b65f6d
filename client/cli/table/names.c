#include "client/cli/table/names.h"

#include <limits.h>
#include <stdlib.h>

#include "client/cli/table/utf8.h"

enum { LISTED_NAMES_BYTES = 100 };

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for its columns' names");
}

static uniqd_status copy_header(const struct dialect *dialect, struct table_row *row, char **names,
                                uniqd_error *err) {
    if (!dialect->header.start) return UNIQD_OK;
    if (row_split(&dialect->separator, dialect->header.start, dialect->text.end, row))
        return error_set(err, UNIQD_E_SYSTEM, "it changed while it was being read");
    for (unsigned i = 0, to = dialect->has_row_names; i < row->count && to < dialect->width;
         i++, to++) {
        const struct cell name = cell_trimmed(row->cells[i].cell);
        if (!cell_bytes(name)) continue;
        TRY(check_utf8(dialect->text, name, err));
        if (!(names[to] = strndup(name.start, cell_bytes(name)))) return no_memory(err);
        if (row->cells[i].is_quoted) *unescape(name, names[to]) = '\0';
    }
    return UNIQD_OK;
}

uniqd_status names_read(const struct dialect *dialect, struct table_row *row, char **names,
                        uniqd_error *err) {
    TRY(copy_header(dialect, row, names, err));
    for (unsigned i = 0; i < dialect->width; i++) {
        char number[16];
        snprintf(number, sizeof number, "%u", i);
        if (!names[i] && !(names[i] = strdup(number))) return no_memory(err);
    }
    return UNIQD_OK;
}

static uniqd_status refuse_name(const struct dialect *dialect, char *const *names, const char *name,
                                uniqd_error *err) {
    const struct short_text typed = cell_quoted((struct cell){name, name + strlen(name)});
    if (!dialect->header.start)
        return error_set(err, UNIQD_E_INVALID,
                         "it has no column %s: its first row reads as data, so its columns are 0 "
                         "to %u; --header yes takes that row for names",
                         typed.text, dialect->width - 1);
    struct suggestion suggestion = {.typed = name};
    char listed[LISTED_NAMES_BYTES] = "";
    unsigned shown = 0;
    for (unsigned i = 0; i < dialect->width; i++) {
        suggestion_consider(&suggestion, names[i]);
        const size_t used = strlen(listed);
        if (shown == i && used + strlen(names[i]) + sizeof ", " <= sizeof listed)
            snprintf(listed + used, sizeof listed - used, "%s%s", shown++ ? ", " : "", names[i]);
    }
    if (suggestion.nearest && strlen(name) > 1) /* one character is near any other */
        return error_set(err, UNIQD_E_INVALID, "it has no column %s; did you mean '%s'?",
                         typed.text, suggestion.nearest);
    return error_at(err, line_number(dialect->text, dialect->header.start),
                    " names no column %s, but %s%s (--skip-lines, --separator)", typed.text, listed,
                    shown < dialect->width ? ", ..." : "");
}

/* How many columns have the name. The first two go in found. */
static unsigned match(char *const *names, unsigned width, const char *name,
                      int (*compare)(const char *, const char *), unsigned found[2]) {
    unsigned count = 0;
    for (unsigned i = 0; i < width && count < 2; i++)
        if (compare(names[i], name) == 0) found[count++] = i;
    return count;
}

uniqd_status names_find(const struct dialect *dialect, char *const *names, const char *name,
                        unsigned *index, uniqd_error *err) {
    const bool is_number = text_is_digits(name);
    unsigned found[2], count = match(names, dialect->width, name, strcmp, found);
    if (!count) count = match(names, dialect->width, name, strcasecmp, found);
    /* In pandas' header ",0,1" the name is the second column's. */
    if (count > 1 && !is_number)
        return error_at(err, line_number(dialect->text, dialect->header.start),
                        ": columns %u and %u have the same name; ask for one by its number",
                        found[0], found[1]);
    const unsigned long number = count       ? found[count - 1]
                                 : is_number ? strtoul(name, NULL, 10)
                                             : ULONG_MAX;
    if (number >= dialect->width) return refuse_name(dialect, names, name, err);
    *index = (unsigned)number;
    return UNIQD_OK;
}
