/* A libcuda with no GPU, whose memory the simulated GPU can import.
 *
 * As with the real one, the host cannot touch its addresses, a freed address is soon used again,
 * calls need a context, and a fill happens only by the time that its stream is waited for.
 * FAKE_CUDA_DEVICE is the simulated GPU that it plays, and FAKE_CUDA_IS_SHORT leaves that little
 * memory free.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/simulated_ipc.h"

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_CONTEXT = 201,
    NOT_READY = 600
};
enum { SLOTS = 64, SLOT_BYTES = 128 << 20 };

static struct fake_allocation {
    _Atomic uint64_t id; /* 0 for a free slot */
    char *contents;
    size_t bytes;
    int memfd;
    bool has_handle, has_context;
} slots[SLOTS];

static char *addresses;
static char the_context;
static _Thread_local int depth;
static struct {
    void *stream, *to;
    unsigned value;
    size_t count;
} pending_fill;

/* For the tests to read. */
_Atomic unsigned fake_exports, fake_allocations;

static char *base_of(const struct fake_allocation *slot) {
    return addresses + (slot - slots) * SLOT_BYTES;
}

static struct fake_allocation *slot_of(const void *pointer) {
    const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)addresses;
    if (offset / SLOT_BYTES >= SLOTS) return NULL;
    struct fake_allocation *slot = &slots[offset / SLOT_BYTES];
    return slot->id && offset % SLOT_BYTES < slot->bytes ? slot : NULL;
}

/* NULL if the bytes run past their allocation. */
static void *contents_at(const void *pointer, size_t bytes) {
    const struct fake_allocation *slot = slot_of(pointer);
    if (!slot) return (void *)pointer;
    const size_t offset = (size_t)((const char *)pointer - base_of(slot));
    return offset + bytes <= slot->bytes ? slot->contents + offset : NULL;
}

static int allocate(void **out, size_t bytes, bool has_handle, bool has_context) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t last_id;
    if (!depth) return INVALID_CONTEXT;
    pthread_mutex_lock(&lock);
    struct fake_allocation *slot = slots;
    while (slot < slots + SLOTS && slot->id) slot++;
    const bool fits = slot < slots + SLOTS && bytes <= SLOT_BYTES;
    if (fits) {
        slot->memfd = memfd_create("fake-cuda", MFD_CLOEXEC);
        if (slot->memfd < 0 || ftruncate(slot->memfd, (off_t)bytes)) abort();
        slot->contents = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, slot->memfd, 0);
        slot->bytes = bytes;
        slot->has_handle = has_handle;
        slot->has_context = has_context;
        slot->id = ++last_id;
        fake_allocations++;
        *out = base_of(slot);
    }
    pthread_mutex_unlock(&lock);
    return fits ? 0 : OUT_OF_MEMORY;
}

int cuMemAlloc_v2(void **out, size_t bytes) { return allocate(out, bytes, true, true); }

int cuMemAllocAsync(void **out, size_t bytes, void *stream) {
    return allocate(out, bytes, false, false);
}

int cuMemAllocManaged(void **out, size_t bytes, unsigned flags) {
    return allocate(out, bytes, false, true);
}

int cuMemFree_v2(void *base) {
    struct fake_allocation *slot = slot_of(base);
    if (!depth || !slot || base != base_of(slot)) abort();
    munmap(slot->contents, slot->bytes);
    close(slot->memfd);
    slot->id = 0;
    fake_allocations--;
    return 0;
}

int cuPointerGetAttributes(unsigned count, const int *asked, void **answers, const void *pointer) {
    if (!addresses) return NOT_INITIALIZED;
    const struct fake_allocation *slot = slot_of(pointer);
    for (unsigned i = 0; slot && i < count; i++) {
        switch (asked[i]) {
        case 1: *(void **)answers[i] = slot->has_context ? &the_context : NULL; break;
        case 2: *(unsigned *)answers[i] = 2; break;
        case 7: *(uint64_t *)answers[i] = slot->id; break;
        case 9: *(int *)answers[i] = 0; break;
        case 10: *(bool *)answers[i] = slot->has_handle; break;
        default: return INVALID_VALUE;
        }
    }
    return 0;
}

int cuMemGetAddressRange_v2(char **base, size_t *bytes, const void *pointer) {
    const struct fake_allocation *slot = slot_of(pointer);
    if (!depth || !slot) return depth ? INVALID_VALUE : INVALID_CONTEXT;
    *base = base_of(slot);
    *bytes = slot->bytes;
    return 0;
}

int cuIpcGetMemHandle(void *out, const void *pointer) {
    const struct fake_allocation *slot = slot_of(pointer);
    struct stat facts;
    if (!depth || !slot || !slot->has_handle || fstat(slot->memfd, &facts)) return INVALID_VALUE;
    const struct simulated_handle handle = {getpid(), slot->memfd, facts.st_ino, slot->bytes};
    memcpy(out, &handle, sizeof handle);
    fake_exports++;
    return 0;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
    to = contents_at(to, bytes);
    from = contents_at(from, bytes);
    if (!depth || !to || !from) return depth ? INVALID_VALUE : INVALID_CONTEXT;
    memcpy(to, from, bytes);
    return 0;
}

int cuMemsetD32Async(void *to, unsigned value, size_t count, void *stream) {
    pending_fill = (typeof(pending_fill)){stream, to, value, count};
    return 0;
}

int cuStreamSynchronize(void *stream) {
    if (!depth) return INVALID_CONTEXT;
    if (!pending_fill.count || stream != pending_fill.stream) return 0;
    unsigned *words = contents_at(pending_fill.to, pending_fill.count * sizeof *words);
    while (pending_fill.count) words[--pending_fill.count] = pending_fill.value;
    return 0;
}

int cuStreamQuery(void *stream) {
    if (!depth) return INVALID_CONTEXT;
    return pending_fill.count && stream == pending_fill.stream ? NOT_READY : 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    *total = (size_t)SLOTS * SLOT_BYTES;
    *free_bytes = getenv("FAKE_CUDA_IS_SHORT") ? SLOT_BYTES : *total;
    return depth ? 0 : INVALID_CONTEXT;
}

int cuLaunchHostFunc(void *stream, void (*function)(void *), void *argument) { return 0; }

int cuStreamCreate(void **out, unsigned flags) {
    if (!depth) return INVALID_CONTEXT;
    *out = malloc(1);
    return 0;
}

int cuStreamDestroy_v2(void *stream) {
    free(stream);
    return 0;
}

int cuInit(unsigned flags) {
    addresses = mmap(NULL, (size_t)SLOTS * SLOT_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return addresses == MAP_FAILED ? OUT_OF_MEMORY : 0;
}

int cuGetErrorString(int result, const char **out) {
    *out = "a fake error";
    return 0;
}

int cuDeviceGet(int *out, int ordinal) {
    *out = ordinal;
    return 0;
}

int cuDeviceGetUuid_v2(uint8_t *out, int device) {
    const char *chosen = getenv("FAKE_CUDA_DEVICE");
    const uint8_t uuid[16] = {SIMULATED_UUID_PREFIX,
                              chosen ? (uint8_t)strtoul(chosen, NULL, 10) : 0};
    memcpy(out, uuid, sizeof uuid);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **out, int device) {
    *out = &the_context;
    return 0;
}

int cuCtxGetCurrent(void **out) {
    *out = depth ? &the_context : NULL;
    return 0;
}

int cuCtxGetDevice(int *out) { return depth ? cuDeviceGet(out, 0) : INVALID_CONTEXT; }

int cuCtxPushCurrent_v2(void *context) {
    if (context != &the_context) return INVALID_CONTEXT;
    depth++;
    return 0;
}

int cuCtxPopCurrent_v2(void **out) {
    if (!depth--) abort();
    *out = &the_context;
    return 0;
}
