#include "client/cli/output/grid.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/files/util/text.h"
#include "proto/util/base.h"

enum { BAR_COLUMNS = 24, EIGHTHS = 8, GAP = 2 };

static int column_width(const struct grid *grid, unsigned column) {
    int width = 0;
    for (uint64_t line = 0; line < grid->lines; line++) {
        const int cell = text_width(grid->cell(grid->context, line, column));
        width = MAX(width, cell);
    }
    return width ? MAX(width, text_width(grid->columns[column].title)) : 0;
}

/* Line 0 has the titles. Padding is deferred until text follows, to avoid trailing spaces. */
static void print_line(const struct grid *grid, const int *widths, uint64_t line) {
    int owed = 0;
    for (unsigned i = 0; i < grid->count; i++) {
        if (!widths[i]) continue;
        const char *text = line ? grid->cell(grid->context, line - 1, i) : grid->columns[i].title;
        const int padding = widths[i] - text_width(text);
        owed += GAP + (grid->columns[i].is_left ? 0 : padding);
        if (*text) printf("%*s%s", owed, "", text);
        owed = (*text ? 0 : owed) + (grid->columns[i].is_left ? padding : 0);
    }
    putchar('\n');
}

/* Drops spare columns, from the least useful up, until the lines fit. */
static void fit_to_terminal(const struct grid *grid, int *widths) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col) return;
    int total = 0;
    for (unsigned i = 0; i < grid->count; i++) total += widths[i] ? widths[i] + GAP : 0;
    for (unsigned spare = grid->count; spare && total > size.ws_col; spare--)
        for (unsigned i = 0; i < grid->count; i++) {
            if (grid->columns[i].spare != spare || !widths[i]) continue;
            total -= widths[i] + GAP;
            widths[i] = 0;
        }
}

void grid_print(const struct grid *grid) {
    if (!grid->lines) return;
    int widths[MAX_GRID_COLUMNS];
    for (unsigned i = 0; i < grid->count; i++) widths[i] = column_width(grid, i);
    fit_to_terminal(grid, widths);
    for (uint64_t line = 0; line <= grid->lines && !ferror(stdout); line++)
        print_line(grid, widths, line);
}

static bool terminal_is_utf8(void) {
    static const char *const settings[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *locale = getenv(settings[i]);
        if (locale && *locale) return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

const char *grid_bar(uint64_t value, uint64_t largest) {
    static const char *const blocks[EIGHTHS + 1] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    static char bar[BAR_COLUMNS * sizeof "█"];
    const bool has_blocks = terminal_is_utf8();
    int left = value ? MAX((int)((double)value / (double)largest * BAR_COLUMNS * EIGHTHS), 1) : 0;
    *bar = '\0';
    for (char *end = bar; left > 0; left -= EIGHTHS)
        end = stpcpy(end, has_blocks ? blocks[MIN(left, EIGHTHS)] : "#");
    return bar;
}
