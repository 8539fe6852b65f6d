#include "daemon/named/reader.h"

#include <stdlib.h>

#include "daemon/memory/reservation.h"
#include "proto/util/error.h"

static struct disk_read *read_of(struct work_item *item) {
    return CONTAINER_OF(item, struct disk_read, item);
}

static void open_file(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    const struct version *version = reading->version;
    reading->status = store_file_open(version->store, &version->entry.key, &reading->open_bytes,
                                      &reading->opened, &reading->error);
}

/* The limit on open files bounds the smallest. */
static bool is_charged(uint64_t open_bytes) { return open_bytes > CHARGE_UNIT; }

static uniqd_status adopt_file(struct disk_read *reading) {
    struct version *version = reading->version;
    const uint32_t count = store_file_entry(reading->opened)->member_count;
    version->members = calloc(MAX(count, 1), sizeof *version->members);
    if (!version->members)
        return error_set(&reading->error, UNIQD_E_NOMEM, "the daemon has no memory for an array");
    version->file = reading->opened;
    reading->opened = NULL;
    version->descriptor = charge_move(&reading->descriptor);
    struct user *opener = version->descriptor.user;
    opener->users->open_named_files++;
    if (is_charged(reading->open_bytes)) /* no more than the reading has taken */
        charge_force(&version->memory, charge_for(opener, ACCOUNT_HOST, reading->open_bytes));
    return UNIQD_OK;
}

static void release_charges(struct disk_read *reading) {
    charge_release(&reading->descriptor);
    charge_release(&reading->memory);
}

static void after_reading(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    /* Another reader may have opened it meanwhile. */
    if (reading->opened && !reading->version->file) reading->status = adopt_file(reading);
    store_file_close(reading->opened);
    release_charges(reading);
    if (reading->open_bytes) reading->version->open_bytes = reading->open_bytes;
    if (reading->status == UNIQD_E_AGAIN) reading->status = UNIQD_OK; /* with more memory */
    reading->done(reading, version_note_damage(reading->version, reading->status, &reading->error),
                  &reading->error);
}

static void prepare(struct disk_read *reading, struct version *version,
                    void (*run)(struct work_item *)) {
    *reading = (struct disk_read){
        .done = reading->done, .item = {.run = run, .done = after_reading}, .version = version};
}

uniqd_status disk_read_open(struct disk_read *reading, struct version *version,
                            struct viewer viewer, const char *name, uniqd_error *err) {
    /* What was opened may be a replacement that is just landing, and private. */
    if (version->file)
        return entry_is_visible(store_file_entry(version->file), viewer) ? UNIQD_OK
                                                                         : no_such_name(name, err);
    struct user *user = viewer.user;
    prepare(reading, version, open_file);
    reading->open_bytes = MAX(version->open_bytes, CHARGE_UNIT);
    uniqd_status status =
        charge_take(&reading->descriptor, charge_for(user, ACCOUNT_FILES, 1), "the array", err);
    if (status == UNIQD_OK && is_charged(reading->open_bytes))
        status = charge_take(&reading->memory, charge_for(user, ACCOUNT_HOST, reading->open_bytes),
                             "the array's table of members", err);
    if (status != UNIQD_OK) {
        release_charges(reading);
        return status;
    }
    work_start(&reading->item, user, WORK_PIN_OR_DISK);
    return UNIQD_E_AGAIN;
}

static void verify_chunk(struct work_item *item) {
    struct disk_read *reading = read_of(item);
    reading->status =
        store_file_verify(reading->version->file, reading->data, reading->bytes, &reading->error);
}

uniqd_status disk_read_verify(struct disk_read *reading, struct version *version, struct user *user,
                              const char *data, uint64_t bytes) {
    for (uint64_t start = 0; start < bytes; start += DISK_CHUNK_BYTES) {
        const uint64_t chunk = MIN(bytes - start, DISK_CHUNK_BYTES);
        if (store_file_is_verified(version->file, data + start, chunk)) continue;
        prepare(reading, version, verify_chunk);
        reading->data = data + start;
        reading->bytes = chunk;
        work_start(&reading->item, user, WORK_PIN_OR_DISK);
        return UNIQD_E_AGAIN;
    }
    return UNIQD_OK;
}

bool disk_read_withdraw(struct disk_read *reading) {
    if (!work_withdraw(&reading->item)) return false;
    release_charges(reading);
    return true;
}

struct copy_loader {
    struct work_item item;
    struct version *version;
    const struct store_member *member;
    struct copy *copy;
    uint64_t loaded_bytes;
    uniqd_status status;
};

/* One staging buffer's worth at a time, so that other jobs' copies share the bus. */
static uniqd_status load_chunk(struct copy_loader *load, uniqd_error *err) {
    struct buffer *buffer = load->copy->buffer;
    struct backend *gpu = buffer->location->backend;
    const char *from = load->member->described.array.data;
    if (!buffer->data) TRY(gpu->ops->reserve(gpu, buffer->bytes, (void **)&buffer->data, err));
    const uint64_t end = MIN(load->loaded_bytes + DISK_CHUNK_BYTES, buffer->bytes);
    while (load->loaded_bytes < end) {
        const uint64_t at = load->loaded_bytes, bytes = MIN(end - at, STAGING_BYTES);
        TRY(store_file_verify(load->version->file, from + at, bytes, err));
        TRY(gpu->ops->copy(gpu, buffer->data + at, from + at, bytes, err));
        load->loaded_bytes += bytes;
    }
    return store_file_check(load->version->file, err);
}

/* A job that waits for a failed load reads the file instead, and meets the same error there. */
static void run_load(struct work_item *item) {
    struct copy_loader *load = CONTAINER_OF(item, struct copy_loader, item);
    load->status = load_chunk(load, &(uniqd_error){0});
}

static void allocate_table(struct work_item *item) {
    struct copy_loader *load = CONTAINER_OF(item, struct copy_loader, item);
    struct buffer *buffer = load->copy->buffer;
    struct backend *backend = buffer->location->backend;
    load->status = backend->ops->alloc(backend, buffer->bytes, (void **)&buffer->data, NULL);
    buffer->set.keys = buffer->data;
    load->loaded_bytes = buffer->bytes;
}

static void after_load(struct work_item *item) {
    struct copy_loader *load = CONTAINER_OF(item, struct copy_loader, item);
    struct copy *copy = load->copy;
    if (load->status != UNIQD_OK && !copy->is_evicted) copy_evict(copy);
    if (!copy->is_evicted && load->loaded_bytes < copy->buffer->bytes) {
        work_start(item, copy->buffer->charge.user, WORK_PIN_OR_DISK);
        return;
    }
    copy_end_load(copy);
    version_unref(load->version);
    free(load);
}

/* It does nothing if the bytes do not fit. Else it gives the work item, which is yet to start. */
static struct copy_loader *loader_new(struct device *device, struct user *user,
                                      struct version *version, uint64_t bytes, struct copy **slot) {
    if (!device_serves(device) || version->is_retired || !bytes) return NULL;
    struct copy_loader *load = malloc(sizeof *load);
    struct copy *copy = load ? reservation_try_copy(device, user, bytes, slot) : NULL;
    if (!copy) {
        free(load);
        return NULL;
    }
    *load = (struct copy_loader){{.done = after_load}, version_ref(version), .copy = copy};
    return load;
}

void copy_load(struct device *gpu, struct user *user, struct version *version,
               const struct store_member *member) {
    struct copy_loader *load =
        loader_new(gpu, user, version, member->bytes, &version->members[member->index].copy);
    if (!load) return;
    load->item.run = run_load;
    load->member = member;
    work_start(&load->item, user, WORK_PIN_OR_DISK);
}

void table_load(struct device *device, struct user *user, struct version *version,
                const struct store_member *member) {
    const uint64_t length = member->described.array.length;
    const struct key_set table = {.backend = device->backend, .capacity = length, .length = length};
    struct copy **slot = &version->members[member->index].tables[device->backend->is_gpu];
    struct copy_loader *load = loader_new(device, user, version, key_set_bytes(&table), slot);
    if (!load) return;
    load->item.run = allocate_table;
    load->copy->buffer->set = table;
    work_start(&load->item, user, WORK_PIN_OR_DISK);
}
