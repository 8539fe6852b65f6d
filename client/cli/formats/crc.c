#include "client/cli/formats/crc.h"

#include <stdatomic.h>
#include <zlib.h>

#include "client/cli/progress.h"
#include "client/cli/spread.h"
#include "proto/util/base.h"

#define PIECE_BYTES (16 * MIB)

struct sum {
    const char *data;
    uint64_t bytes;
    atomic_ulong crc;
};

/* A CRC is linear: the whole's is the XOR of its stretches', each moved past what follows it. */
static void add_stretch(void *context, uint64_t first, uint64_t end) {
    struct sum *sum = context;
    unsigned long crc = 0;
    for (uint64_t bytes; first < end; first += bytes) {
        bytes = MIN(end - first, PIECE_BYTES);
        crc = crc32_z(crc, (const Bytef *)sum->data + first, bytes);
        progress_add(bytes);
    }
    sum->crc ^= crc32_combine(crc, 0, (z_off_t)(sum->bytes - end));
}

uint32_t crc_of(const char *data, uint64_t bytes) {
    struct sum sum = {data, bytes, 0};
    spread(bytes, 1, add_stretch, &sum);
    return (uint32_t)sum.crc;
}
