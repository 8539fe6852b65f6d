#include "client/cli/formats/writeback.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uniqd.h>

#include "client/files/util/memory.h"
#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/util/base.h"

/* stdio writes whole buffers, or multiples of one straight from the caller's memory. */
enum { BUFFER_BYTES = 256 << 10, CHUNK_BYTES = 2 << 20 };

/* For a large array, filling new pages of the page cache takes longer than the disk does. */
enum { LEAST_DIRECT_BYTES = 32 << 20, DIRECT_QUEUE_DEPTH = 4 };

struct writeback {
    int fd;
    bool reports_progress;
    off_t position;
};

struct direct_write {
    const struct writeback *file;
    const char *data;
    uint64_t bytes;
    _Atomic uint64_t next, written;
};

/* Through a bounce buffer, as a file's header shifts the data from the alignment that it needs. */
static void write_chunks(void *context, uint64_t first, uint64_t end) {
    struct direct_write *direct = context;
    struct mapping bounce;
    if (memory_reserve(CHUNK_BYTES, &bounce, NULL) != UNIQD_OK) return;
    for (uint64_t at; (at = atomic_fetch_add(&direct->next, CHUNK_BYTES)) < direct->bytes;) {
        const size_t bytes = MIN(direct->bytes - at, CHUNK_BYTES);
        memcpy(bounce.start, direct->data + at, bytes);
        if (pwrite(direct->file->fd, bounce.start, bytes, direct->file->position + (off_t)at) !=
            (ssize_t)bytes)
            break;
        direct->written += bytes;
        if (direct->file->reports_progress) progress_add(bytes);
    }
    memory_release(&bounce);
}

/* Whether O_DIRECT wrote it all. If not, a plain write either does so or finds the cause. */
static bool write_directly(const struct writeback *file, const char *data, size_t bytes) {
    const int flags = fcntl(file->fd, F_GETFL);
    /* Writes that extend a file run one at a time. */
    if (flags < 0 || fallocate(file->fd, 0, file->position, (off_t)bytes) != 0 ||
        fcntl(file->fd, F_SETFL, flags | O_DIRECT) != 0)
        return false;
    struct direct_write direct = {file, data, .bytes = bytes};
    uniqd_parallel_for(DIRECT_QUEUE_DEPTH, 1, write_chunks, &direct);
    return fcntl(file->fd, F_SETFL, flags) == 0 && direct.written == bytes &&
           lseek(file->fd, (off_t)bytes, SEEK_CUR) >= 0;
}

static ssize_t on_write(void *context, const char *data, size_t bytes) {
    struct writeback *file = context;
    if (bytes >= LEAST_DIRECT_BYTES && write_directly(file, data, bytes)) {
        file->position += (off_t)bytes;
        return (ssize_t)bytes;
    }
    for (size_t done = 0, step; done < bytes; done += step) {
        step = MIN(bytes - done, BUFFER_BYTES);
        if (!write_all(file->fd, data + done, step)) return 0;
        if (file->reports_progress) progress_add(step);
        const off_t chunk = file->position - file->position % CHUNK_BYTES;
        file->position += (off_t)step;
        /* Only a hint: the sync reports a failure. */
        if (file->position >= chunk + CHUNK_BYTES)
            sync_file_range(file->fd, chunk, CHUNK_BYTES, SYNC_FILE_RANGE_WRITE);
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
    if (least_bytes > CHUNK_BYTES) fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)least_bytes);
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
