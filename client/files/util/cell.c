#include "client/files/util/cell.h"
#include "proto/util/unicode.h"

enum { LONGEST_QUOTED = 32 };

bool cell_is_among(struct cell cell, const char *const *words) {
    const size_t bytes = cell_bytes(cell);
    for (; bytes && *words; words++)
        if ((**words | ' ') == (*cell.start | ' ') && strlen(*words) == bytes &&
            strncasecmp(cell.start, *words, bytes) == 0)
            return true;
    return false;
}

struct short_text cell_quoted(struct cell cell) {
    const bool cut = cell_bytes(cell) > LONGEST_QUOTED;
    const int bytes = (int)(cut ? utf8_fit(cell.start, LONGEST_QUOTED) : cell_bytes(cell));
    struct short_text out;
    snprintf(out.text, sizeof out.text, "'%.*s%s'", bytes, cell.start, cut ? "..." : "");
    return out;
}
