#include "client/files/util/cell.h"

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
    int bytes = cut ? LONGEST_QUOTED : (int)cell_bytes(cell);
    while (cut && bytes && (cell.start[bytes] & 0xc0) == 0x80) bytes--;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "'%.*s%s'", bytes, cell.start, cut ? "..." : "");
    return out;
}
