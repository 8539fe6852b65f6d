#include "client/files/util/cell.h"

#include <wchar.h>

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

uniqd_status cell_check_text(struct cell cell, uint64_t line, uniqd_error *err) {
    while (cell.start < cell.end) {
        const size_t left = cell_bytes(cell);
        const size_t bytes = *cell.start > 0 && *cell.start < 0x7f
                                 ? 1
                                 : mbrtowc(NULL, cell.start, left, &(mbstate_t){0});
        if (!bytes || bytes > left)
            return error_at(err, line,
                            " is not UTF-8 text (byte 0x%02x); save a UTF-16 or Windows table as "
                            "UTF-8, and give raw binary a --dtype",
                            (unsigned char)*cell.start);
        cell.start += bytes;
    }
    return UNIQD_OK;
}
