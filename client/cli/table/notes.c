#include "client/cli/table/notes.h"

#include <stdarg.h>

void notes_add(struct notes *notes, const char *format, ...) {
    size_t used = strlen(notes->text);
    if (used) snprintf(notes->text + used, sizeof notes->text - used, "; ");
    used = strlen(notes->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notes->text + used, sizeof notes->text - used, format, arguments);
    va_end(arguments);
}

/* Only messages need lines, so the parser does not count them. */
unsigned long long line_number(struct cell text, const char *place) {
    if (place == text.start) return 1;
    unsigned long long line = 1 + (place[-1] == '\n' || place[-1] == '\r');
    for (const char *at = text.start; at + 1 < place; at++)
        line += (*at == '\n') | ((*at == '\r') & (at[1] != '\n'));
    return line;
}
