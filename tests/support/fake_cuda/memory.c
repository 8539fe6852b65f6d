/* The fake driver's memory, and its copies and fills. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/fake_cuda/fake.h"
#include "tests/support/simulated_ipc.h"

enum { SLOTS = 256, SLOT_BYTES = 128 << 20, ALIGNMENT = 256, GRANULE = 4096, DIRTY_BYTE = 0xd7 };

enum origin { FROM_MALLOC, FROM_POOL, FROM_MANAGED, FROM_RESERVATION };
enum { MAX_MAPPINGS = 4 };

static struct fake_allocation {
    uint64_t id; /* 0 for a free slot */
    char *contents;
    size_t bytes;
    int memfd, device;
    enum origin origin;
    struct fake_context *context;   /* NULL for a pool's */
    const struct fake_graph *graph; /* that allocates it, if one does */
    struct fake_mapping {
        char *start;
        size_t bytes; /* 0 for an unused one */
        int device;
    } mappings[MAX_MAPPINGS]; /* of a reservation */
} slots[SLOTS];

static char *addresses;

_Atomic unsigned fake_exports, fake_allocations;

__attribute__((constructor)) static void reserve_addresses(void) {
    addresses = mmap(NULL, (size_t)SLOTS * SLOT_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (addresses == MAP_FAILED) abort();
}

static char *base_of(const struct fake_allocation *slot) {
    return addresses + (slot - slots) * SLOT_BYTES;
}

static struct fake_allocation *slot_near(const void *pointer) {
    const uintptr_t index = ((uintptr_t)pointer - (uintptr_t)addresses) / SLOT_BYTES;
    return index < SLOTS && slots[index].id ? &slots[index] : NULL;
}

static bool fits(const void *pointer, size_t bytes) {
    const struct fake_allocation *slot = slot_near(pointer);
    return slot && (size_t)((const char *)pointer - base_of(slot)) + bytes <= slot->bytes;
}

static struct fake_allocation *slot_of(const void *pointer) {
    return fits(pointer, 1) ? slot_near(pointer) : NULL;
}

void *fake_contents(const void *address) {
    LOCKED;
    const struct fake_allocation *slot = slot_near(address);
    return slot ? slot->contents + ((const char *)address - base_of(slot)) : NULL;
}

static struct fake_allocation *unused_slot(void) {
    for (struct fake_allocation *slot = slots; slot < slots + SLOTS; slot++)
        if (!slot->id) return slot;
    return NULL;
}

/* What cannot be exported is on the heap, where a sanitizer knows its size. */
static void give_contents(struct fake_allocation *slot) {
    if (slot->origin != FROM_MALLOC) {
        if (posix_memalign((void **)&slot->contents, ALIGNMENT, slot->bytes)) abort();
        return;
    }
    slot->memfd = memfd_create("fake-cuda", MFD_CLOEXEC);
    if (slot->memfd < 0 || ftruncate(slot->memfd, (off_t)slot->bytes)) abort();
    slot->contents = mmap(NULL, slot->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, slot->memfd, 0);
}

static int allocate(void **out, size_t bytes, enum origin origin) {
    static uint64_t last_id;
    struct fake_context *context = current_context();
    if (!context) return CUDA_INVALID_CONTEXT;
    LOCKED;
    if (!unused_slot()) advance_streams();
    struct fake_allocation *slot = unused_slot();
    if (!slot || bytes >= SLOT_BYTES) return CUDA_OUT_OF_MEMORY;
    *slot = (struct fake_allocation){
        ++last_id, .bytes = bytes, .device = context->device, .origin = origin,
        .context = origin == FROM_POOL || origin == FROM_RESERVATION ? NULL : context};
    give_contents(slot);
    fake_allocations++;
    *out = base_of(slot);
    return 0;
}

static void release(void *base) {
    LOCKED;
    struct fake_allocation *slot = slot_of(base);
    if (!slot || base != base_of(slot)) abort();
    if (slot->origin == FROM_MALLOC) {
        munmap(slot->contents, slot->bytes);
        close(slot->memfd);
    } else {
        free(slot->contents);
    }
    slot->id = 0;
    fake_allocations--;
}

void free_memory_of(const struct fake_context *context) {
    for (struct fake_allocation *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->id && slot->context == context) release(base_of(slot));
}

int cuMemAlloc_v2(void **out, size_t bytes) {
    return breaks_a_capture() ? CUDA_CAPTURE_UNSUPPORTED : allocate(out, bytes, FROM_MALLOC);
}

int cuMemAllocManaged(void **out, size_t bytes, unsigned flags) {
    return allocate(out, bytes, FROM_MANAGED);
}

int cuMemFree_v2(void *base) {
    const int result = cuCtxSynchronize();
    if (!result) release(base);
    return result;
}

/* It starts dirty, in each replay of a graph too. */
int cuMemAllocAsync(void **out, size_t bytes, void *stream) {
    LOCKED;
    const int result = allocate(out, bytes, FROM_POOL);
    if (result) return result;
    slot_near(*out)->graph = capture_of(stream);
    return cuMemsetD8Async(*out, DIRTY_BYTE, bytes, stream);
}

int cuMemFreeAsync(void *base, void *stream) { return clean_up_after(stream, release, base); }

int cuDeviceGraphMemTrim(int device) { return 0; }

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    LOCKED;
    *free_bytes = *total = (size_t)SLOTS * SLOT_BYTES;
    for (const struct fake_allocation *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->id) *free_bytes -= slot->bytes;
    if (getenv("FAKE_CUDA_IS_SHORT")) *free_bytes = SLOT_BYTES;
    return current_context() ? 0 : CUDA_INVALID_CONTEXT;
}

/* Virtual memory: addresses come with their contents, so a mapping only changes what is known of a
 * pointer. */

static struct fake_mapping *mapping_of(const void *pointer) {
    struct fake_allocation *slot = slot_of(pointer);
    for (size_t i = 0; slot && i < MAX_MAPPINGS; i++)
        if ((uintptr_t)pointer - (uintptr_t)slot->mappings[i].start < slot->mappings[i].bytes)
            return &slot->mappings[i];
    return NULL;
}

int cuMemGetAllocationGranularity(size_t *out, const struct allocation_properties *properties,
                                  int option) {
    *out = GRANULE;
    return 0;
}

int cuMemAddressReserve(void **out, size_t bytes, size_t alignment, void *hint, uint64_t flags) {
    return allocate(out, bytes, FROM_RESERVATION);
}

int cuMemAddressFree(void *base, size_t bytes) { return cuMemFree_v2(base); }

int cuMemCreate(uint64_t *out, size_t bytes, const struct allocation_properties *properties,
                uint64_t flags) {
    *out = (uint64_t)properties->device;
    return bytes % GRANULE ? CUDA_INVALID_VALUE : 0;
}

int cuMemRelease(uint64_t pages) { return 0; }

int cuMemUnmap(void *at, size_t bytes) {
    LOCKED;
    struct fake_mapping *mapping = mapping_of(at);
    if (!mapping || mapping->start != at || mapping->bytes != bytes) return CUDA_INVALID_VALUE;
    mapping->bytes = 0;
    return 0;
}

int cuMemMap(void *at, size_t bytes, size_t offset, uint64_t pages, uint64_t flags) {
    LOCKED;
    if (!fits(at, bytes) || (uintptr_t)at % GRANULE || mapping_of(at)) return CUDA_INVALID_VALUE;
    for (size_t i = 0; i < MAX_MAPPINGS; i++) {
        struct fake_mapping *mapping = &slot_of(at)->mappings[i];
        if (mapping->bytes) continue;
        *mapping = (struct fake_mapping){at, bytes, (int)pages};
        return 0;
    }
    return CUDA_OUT_OF_MEMORY;
}

int cuMemSetAccess(void *at, size_t bytes, const struct access_description *access, size_t count) {
    LOCKED;
    return fits(at, bytes) && mapping_of(at) ? 0 : CUDA_INVALID_VALUE;
}

/* Pointers */

int cuPointerGetAttributes(unsigned count, const int *asked, void **answers, const void *pointer) {
    if (!is_initialized()) return CUDA_NOT_INITIALIZED;
    LOCKED;
    const struct fake_allocation *slot = slot_of(pointer);
    if (slot && is_being_captured(slot->graph)) return 0; /* it does not exist yet */
    const struct fake_mapping *mapping = mapping_of(pointer);
    if (slot && slot->origin == FROM_RESERVATION && !mapping) return 0;
    for (unsigned i = 0; slot && i < count; i++) {
        switch (asked[i]) {
        case 1: *(void **)answers[i] = slot->context; break;
        case 2: *(unsigned *)answers[i] = 2; break;
        case 7: *(uint64_t *)answers[i] = slot->id; break;
        case 8: *(bool *)answers[i] = slot->origin == FROM_MANAGED; break;
        case 9: *(int *)answers[i] = mapping ? mapping->device : slot->device; break;
        case 10: *(bool *)answers[i] = slot->origin == FROM_MALLOC; break;
        case 11: *(void **)answers[i] = base_of(slot); break;
        case 12: *(size_t *)answers[i] = slot->bytes; break;
        case 18: *(size_t *)answers[i] = mapping ? mapping->bytes : slot->bytes; break;
        case 19: *(void **)answers[i] = mapping ? mapping->start : base_of(slot); break;
        default: return CUDA_INVALID_VALUE;
        }
    }
    return 0;
}

int cuMemGetAddressRange_v2(char **base, size_t *bytes, const void *pointer) {
    if (!current_context()) return CUDA_INVALID_CONTEXT;
    LOCKED;
    const struct fake_allocation *slot = slot_of(pointer);
    if (!slot) return CUDA_INVALID_VALUE;
    *base = base_of(slot);
    *bytes = slot->bytes;
    return 0;
}

int cuIpcGetMemHandle(void *out, const void *pointer) {
    LOCKED;
    const struct fake_allocation *slot = slot_of(pointer);
    struct stat facts;
    if (!current_context() || !slot || slot->origin != FROM_MALLOC || fstat(slot->memfd, &facts))
        return CUDA_INVALID_VALUE;
    const struct simulated_handle handle = {getpid(), slot->memfd, facts.st_ino, slot->bytes};
    memcpy(out, &handle, sizeof handle);
    fake_exports++;
    return 0;
}

/* Copies and fills */

struct fake_copy {
    void *to;
    const void *from; /* NULL for what follows */
    size_t bytes;
    char from_host[];
};

static void copy_kernel(void *parameters) {
    const struct fake_copy *copy = parameters;
    memcpy(fake_contents(copy->to), copy->from ? fake_contents(copy->from) : copy->from_host,
           copy->bytes);
}

static int copy_to_device(void *to, const void *from, size_t bytes, void *stream) {
    LOCKED;
    const bool is_from_host = !slot_near(from);
    if (!fits(to, bytes) || (!is_from_host && !fits(from, bytes))) return CUDA_INVALID_VALUE;
    if (is_from_host && stream_is_idle(stream)) {
        memcpy(fake_contents(to), from, bytes);
        return 0;
    }
    const size_t staged = is_from_host ? bytes : 0;
    struct fake_copy *copy = malloc(sizeof *copy + staged);
    if (!copy) abort();
    *copy = (struct fake_copy){to, is_from_host ? NULL : from, bytes};
    memcpy(copy->from_host, from, staged);
    const int result = fake_launch(stream, copy_kernel, copy, sizeof *copy + staged);
    free(copy);
    return result;
}

/* Host memory is pageable, so the call is done with it when it returns. */
int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
    if (!current_context()) return CUDA_INVALID_CONTEXT;
    if (fake_contents(to)) return copy_to_device(to, from, bytes, stream);
    const int result = cuStreamSynchronize(stream);
    if (result) return result;
    LOCKED;
    if (slot_near(from) && !fits(from, bytes)) return CUDA_INVALID_VALUE;
    memcpy(to, slot_near(from) ? fake_contents(from) : from, bytes);
    return 0;
}

struct fake_fill {
    void *to;
    unsigned value;
    size_t width, count;
};

static void fill_kernel(void *parameters) {
    const struct fake_fill *fill = parameters;
    void *to = fake_contents(fill->to);
    if (fill->width == 1) memset(to, (int)fill->value, fill->count);
    else
        for (size_t i = 0; i < fill->count; i++) ((unsigned *)to)[i] = fill->value;
}

static int launch_fill(struct fake_fill fill, void *stream) {
    LOCKED;
    if (!fits(fill.to, fill.count * fill.width)) return CUDA_INVALID_VALUE;
    return fake_launch(stream, fill_kernel, &fill, sizeof fill);
}

int cuMemsetD8Async(void *to, unsigned char value, size_t count, void *stream) {
    return launch_fill((struct fake_fill){to, value, 1, count}, stream);
}

int cuMemsetD32Async(void *to, unsigned value, size_t count, void *stream) {
    return launch_fill((struct fake_fill){to, value, sizeof value, count}, stream);
}
