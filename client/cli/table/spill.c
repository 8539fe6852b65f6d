#include "client/cli/table/spill.h"

#include <sys/mman.h>
#include <unistd.h>

#include "client/files/util/write.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_status flush(struct spill *spill, uniqd_error *err) {
    if (!spill->written) TRY(memory_open_temporary(&spill->fd, err));
    if (!write_all(spill->fd, spill->buffer.start, spill->used)) {
        error_format_errno(err, "cannot keep a temporary file in $TMPDIR or /var/tmp");
        if (!spill->written) close(spill->fd);
        return UNIQD_E_SYSTEM;
    }
    spill->written += spill->used;
    spill->used = 0;
    return UNIQD_OK;
}

uniqd_status spill_reserve(struct spill *spill, uniqd_error *err) {
    struct mapping *buffer = &spill->buffer;
    if (buffer->bytes - spill->used >= SPILL_STEP) return UNIQD_OK;
    if (!buffer->start) return memory_reserve(MAX(spill->budget, SPILL_STEP), buffer, err);
    return flush(spill, err);
}

uniqd_status spill_add(struct spill *spill, const char *bytes, uint64_t count, uniqd_error *err) {
    for (uint64_t done = 0, step; done < count; done += step, spill->used += step) {
        TRY(spill_reserve(spill, err));
        step = MIN(count - done, spill->buffer.bytes - spill->used);
        memcpy(spill->buffer.start + spill->used, bytes + done, step);
    }
    return UNIQD_OK;
}

uniqd_status spill_finish(struct spill *spill, struct mapping *out, uniqd_error *err) {
    if (!spill->written) {
        if (!spill->buffer.start) return memory_reserve(0, out, err);
        *out = spill->buffer;
        spill->buffer = (struct mapping){0};
        return UNIQD_OK;
    }
    TRY(flush(spill, err));
    return memory_map_temporary(spill->fd, spill->written, out, err);
}

void spill_release(struct spill *spill) {
    if (spill->written) close(spill->fd);
    spill->written = spill->used = 0;
    memory_release(&spill->buffer);
}
