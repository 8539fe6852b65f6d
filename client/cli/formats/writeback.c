#include "client/cli/formats/writeback.h"

#include <fcntl.h>
#include <stdlib.h>

#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/util/base.h"

/* Writes start at multiples of the buffer's size, which lets the page cache use large folios. */
enum { BUFFER_BYTES = 2 << 20 };

struct writeback {
    int fd;
    bool reports_progress;
    off_t position;
};

static ssize_t on_write(void *context, const char *data, size_t bytes) {
    struct writeback *file = context;
    for (size_t done = 0, step; done < bytes; done += step, file->position += (off_t)step) {
        step = MIN(bytes - done, BUFFER_BYTES);
        if (!write_all(file->fd, data + done, step)) return 0;
        /* Only a hint: the sync reports a failure. */
        if (step == BUFFER_BYTES)
            sync_file_range(file->fd, file->position, (off_t)step, SYNC_FILE_RANGE_WRITE);
        if (file->reports_progress) progress_add(step);
    }
    return (ssize_t)bytes;
}

static int on_seek(void *context, off64_t *offset, int whence) {
    struct writeback *file = context;
    *offset = lseek(file->fd, *offset, whence);
    if (*offset < 0) return -1;
    file->position = *offset;
    return 0;
}

bool writeback_file(int fd, uint64_t least_bytes, file_writer *write_contents,
                    const void *contents) {
    /* Another hint, which spares the file system an allocation for each block. */
    if (least_bytes > BUFFER_BYTES) fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)least_bytes);
    struct writeback file = {fd, .reports_progress = least_bytes};
    FILE *to = fopencookie(&file, "w", (cookie_io_functions_t){.write = on_write, .seek = on_seek});
    if (!to) return false;
    char *buffer = malloc(BUFFER_BYTES);
    if (buffer) setvbuf(to, buffer, _IOFBF, BUFFER_BYTES);
    const bool written =
        write_contents(to, contents) && fflush(to) == 0 && !ferror(to) && fsync(fd) == 0;
    const int cause = errno;
    fclose(to);
    free(buffer);
    errno = cause;
    return written;
}
