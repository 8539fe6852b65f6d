#include "daemon/store/format.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

#include "proto/util/error.h"

#define MAGIC "UNIQDARR"
#define DAMAGED(...) return error_set(err, UNIQD_E_DAMAGED, __VA_ARGS__)

uint64_t checksum(const void *data, size_t bytes) { return XXH3_64bits(data, bytes); }

uint64_t member_form(Uniqd__Member member, uint8_t *scratch) {
    member.name.len = 0;
    member.form = 0;
    return checksum(scratch, uniqd__member__pack(&member, scratch));
}

static uint64_t header_checksum(const struct store_header *header) {
    return checksum(header, offsetof(struct store_header, checksum));
}

void header_seal(struct store_header *header) {
    memcpy(header->magic, MAGIC, sizeof header->magic);
    header->checksum = header_checksum(header);
}

uniqd_status read_exactly(int fd, void *to, size_t bytes, uint64_t offset, uniqd_error *err) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(fd, (char *)to + done, bytes - done, (off_t)(offset + done));
        if (got > 0) done += (size_t)got;
        else if (got == 0) DAMAGED("its file is cut short");
        else if (errno != EINTR)
            return error_from_errno(err, UNIQD_E_DAMAGED, "its file cannot be read");
    }
    return UNIQD_OK;
}

static bool is_within_limits(const struct store_header *header) {
    return !(header->flags & ~(uint32_t)FLAG_PUBLIC) && header->version &&
           header->data_bytes <= MAX_ARRAY_BYTES && header->data_bytes % FORMAT_PAGE == 0 &&
           header->table_bytes <= FORMAT_MAX_TABLE && header->member_count &&
           header->member_count <= UNIQD_MAX_MEMBERS;
}

uniqd_status header_read(int fd, uint64_t size, struct store_header *out, uniqd_error *err) {
    TRY(read_exactly(fd, out, sizeof *out, 0, err));
    if (memcmp(out->magic, MAGIC, sizeof out->magic) != 0)
        DAMAGED("its file does not begin with " MAGIC);
    if (out->format < FIRST_FORMAT || out->format > COLUMNS_FORMAT)
        DAMAGED("its file has format %u, but uniqd %s reads only formats %d to %d", out->format,
                UNIQD_VERSION, FIRST_FORMAT, COLUMNS_FORMAT);
    if (out->checksum != header_checksum(out)) DAMAGED("its header fails its checksum");
    if (!is_within_limits(out)) DAMAGED("its header holds an impossible value");
    if (size != file_bytes(out))
        DAMAGED("its file has %" PRIu64 " bytes instead of %" PRIu64, size, file_bytes(out));
    return UNIQD_OK;
}

struct store_entry header_entry(const struct store_header *header, const struct store_key *key) {
    return (struct store_entry){.key = *key,
                                .is_public = header->flags & FLAG_PUBLIC,
                                .member_count = (uint32_t)header->member_count,
                                .bytes = file_bytes(header),
                                .stored_at = header->stored_at,
                                .version = header->version};
}
