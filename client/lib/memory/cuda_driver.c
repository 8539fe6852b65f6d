#include "client/lib/memory/cuda_driver.h"

#include <pthread.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include "client/lib/memory/view.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/library.h"

/* From cuda.h. A CUdeviceptr is passed as a pointer is, and a result of 0 is success. */
enum {
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NOT_READY = 600,
    STREAM_NON_BLOCKING = 1,
    POINTER_CONTEXT = 1,
    POINTER_MEMORY_TYPE = 2,
    POINTER_BUFFER_ID = 7,
    POINTER_IS_MANAGED = 8,
    POINTER_DEVICE_ORDINAL = 9,
    POINTER_IS_LEGACY_IPC_CAPABLE = 10,
    POINTER_RANGE_START = 11,
    POINTER_RANGE_SIZE = 12,
    POINTER_MAPPING_SIZE = 18,
    POINTER_MAPPING_START = 19,
    MEMORY_TYPE_DEVICE = 2,
};

/* The member of `driver`, the symbol, its parameters. */
#define DRIVER_CALLS(X)                                                                            \
    X(error_string, cuGetErrorString, int, const char **)                                          \
    X(attributes, cuPointerGetAttributes, unsigned, const int *, void **, const void *)            \
    X(device, cuDeviceGet, int *, int)                                                             \
    X(uuid, cuDeviceGetUuid_v2, uint8_t *, int)                                                    \
    X(retain_primary, cuDevicePrimaryCtxRetain, void **, int)                                      \
    X(current, cuCtxGetCurrent, void **)                                                           \
    X(context_id, cuCtxGetId, void *, uint64_t *)                                                  \
    X(current_device, cuCtxGetDevice, int *)                                                       \
    X(push, cuCtxPushCurrent_v2, void *)                                                           \
    X(pop, cuCtxPopCurrent_v2, void **)                                                            \
    X(stream_context, cuStreamGetCtx, void *, void **)                                             \
    X(is_capturing, cuStreamIsCapturing, void *, int *)                                            \
    X(create_stream, cuStreamCreate, void **, unsigned)                                            \
    X(destroy_stream, cuStreamDestroy_v2, void *)                                                  \
    X(synchronize, cuStreamSynchronize, void *)                                                    \
    X(query, cuStreamQuery, void *)                                                                \
    X(memory_info, cuMemGetInfo_v2, size_t *, size_t *)                                            \
    X(copy, cuMemcpyAsync, void *, const void *, size_t, void *)                                   \
    X(alloc, cuMemAlloc_v2, void **, size_t)                                                       \
    X(release, cuMemFree_v2, void *)                                                               \
    X(get_handle, cuIpcGetMemHandle, uint8_t *, const void *)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(name, symbol, ...) int (*name)(__VA_ARGS__);
static struct { DRIVER_CALLS(AS_MEMBER) } driver;
static uniqd_error why_missing;

static void refuse_in_child(void) {
    why_missing =
        (uniqd_error){"CUDA does not work in a process forked from one that has used it; "
                      "start the process afresh (spawn), or pass host or resident arrays"};
}

static void load(void) {
#define AS_CALL(name, symbol, ...) {#symbol, &driver.name},
    static const struct library_call calls[] = {DRIVER_CALLS(AS_CALL)};
    uniqd_error why;
    if (library_load("libcuda.so.1", calls, COUNT_OF(calls), &why))
        pthread_atfork(NULL, NULL, refuse_in_child);
    else error_format(&why_missing, "there is no NVIDIA driver for it: %s", why.message);
}

static uniqd_status check(int result, const char *doing, uniqd_error *err) {
    if (!result) return UNIQD_OK;
    const char *text = NULL;
    driver.error_string(result, &text);
    return error_set(err, result == OUT_OF_MEMORY ? UNIQD_E_NOMEM : UNIQD_E_DEVICE,
                     "CUDA could not %s in this process: %s (%d)", doing,
                     text ? text : "unknown error", result);
}

static uniqd_status push_context(void *context, uniqd_error *err) {
    return check(driver.push(context), "use the memory's context", err);
}

/* Pairs with push_context(), and checks the result of the calls in between. */
static uniqd_status pop_context(int result, const char *doing, uniqd_error *err) {
    void *left;
    driver.pop(&left);
    return check(result, doing, err);
}

/* Memory from a pool or from cuMemMap() belongs to a device, and to no context. */
static int find_context(struct device_pointer *memory) {
    static void *_Atomic primaries[MAX_GPUS]; /* retained for good, so a race only retains twice */
    int device, current;
    int result = driver.device(&device, memory->ordinal);
    if (result) return result;
    if (!driver.current(&memory->context) && memory->context && !driver.current_device(&current) &&
        current == device)
        return 0;
    const bool is_listed = (unsigned)memory->ordinal < MAX_GPUS;
    memory->context = is_listed ? primaries[memory->ordinal] : NULL;
    if (!memory->context) result = driver.retain_primary(&memory->context, device);
    if (!result && is_listed) primaries[memory->ordinal] = memory->context;
    return result;
}

/* What a graph allocates is unknown to the driver while the graph is being captured. It is an
 * address that the host cannot read. */
static bool is_graph_memory(const void *pointer, void *stream) {
    int status = 0;
    if (stream == UNIQD_NO_STREAM || driver.is_capturing(stream, &status) || !status) return false;
    const struct iovec to = {&(char){0}, 1}, from = {(void *)pointer, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0;
}

static uniqd_status describe_graph_memory(void *stream, struct device_pointer *out,
                                          uniqd_error *err) {
    *out = (struct device_pointer){0};
    TRY(check(driver.stream_context(stream, &out->context), "find the stream's context", err));
    TRY(push_context(out->context, err));
    return pop_context(driver.current_device(&out->ordinal), "find the stream's GPU", err);
}

/* The range of memory from cuMemMap() is all that was reserved, which may be unmapped in places, or
 * mapped to other GPUs. Only the pointer's own mapping is known to be like it. */
static void narrow_to_mapping(const void *pointer, struct device_pointer *memory) {
    static const int attributes[] = {POINTER_MAPPING_START, POINTER_MAPPING_SIZE};
    uintptr_t start = 0;
    size_t bytes = 0;
    if (driver.attributes(COUNT_OF(attributes), attributes, (void *[]){&start, &bytes}, pointer) ||
        (uintptr_t)pointer - start >= bytes)
        return;
    const uintptr_t base = (uintptr_t)memory->base;
    const uintptr_t low = MAX(start, base), high = MIN(start + bytes, base + memory->bytes);
    memory->base += low - base;
    memory->bytes = high - low;
}

static uniqd_status describe(const void *pointer, void *stream, const char *what,
                             struct device_pointer *out, uniqd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (why_missing.message[0])
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s is a device array, but %s", what,
                         why_missing.message);

    static const int attributes[] = {POINTER_CONTEXT,     POINTER_MEMORY_TYPE,
                                     POINTER_BUFFER_ID,   POINTER_DEVICE_ORDINAL,
                                     POINTER_IS_MANAGED,  POINTER_IS_LEGACY_IPC_CAPABLE,
                                     POINTER_RANGE_START, POINTER_RANGE_SIZE};
    struct device_pointer memory = {0};
    unsigned type = 0, is_managed = 0, is_capable = 0;
    void *values[] = {&memory.context, &type,       &memory.buffer_id, &memory.ordinal,
                      &is_managed,     &is_capable, &memory.base,      &memory.bytes};
    const int result = driver.attributes(COUNT_OF(attributes), attributes, values, pointer);
    if (result != NOT_INITIALIZED) TRY(check(result, "describe a pointer", err));
    if (!type && !result && is_graph_memory(pointer, stream))
        return describe_graph_memory(stream, out, err);
    if (!type)
        return error_set(
            err, UNIQD_E_INVALID,
            "%s is marked as a device array, but %p is no CUDA memory of this process%s", what,
            pointer, result ? ", which has not started CUDA or was forked since" : "");
    if (!memory.context) TRY(check(find_context(&memory), "find the memory's context", err));
    memory.is_on_host = type != MEMORY_TYPE_DEVICE;
    memory.is_managed = is_managed;
    memory.is_exportable = is_capable && !memory.is_on_host;
    if (!is_capable && !is_managed && memory.bytes) narrow_to_mapping(pointer, &memory);
    *out = memory;
    return UNIQD_OK;
}

/* The first byte of the array's span that is not memory of the same GPU as its first element; NULL
 * if there is none. *found describes it, and has no bytes if it is no CUDA memory. */
static const char *find_gap(const uniqd_array *array, const struct device_pointer *first,
                            struct device_pointer *found) {
    const struct span span = array_span(array);
    for (const char *at = view_start(array) + span.low; at < view_start(array) + span.high;
         at = found->base + found->bytes) {
        *found = (struct device_pointer){0};
        describe(at, array->stream, "", found, NULL);
        if (!found->bytes || found->ordinal != first->ordinal ||
            found->is_on_host != first->is_on_host)
            return at;
    }
    return NULL;
}

uniqd_status driver_locate(const uniqd_array *array, const char *what, struct device_pointer *out,
                           uniqd_error *err) {
    TRY(describe(view_start(array), array->stream, what, out, err));
    if (!out->bytes) return UNIQD_OK;
    uniqd_error why;
    const uniqd_status status = view_check_bounds(*array, (uint64_t)(view_start(array) - out->base),
                                                  out->bytes, what, "a CUDA allocation of ", &why);
    if (status == UNIQD_OK) return UNIQD_OK;
    /* A mapping or a pool may go on past its range. */
    struct device_pointer other = {0};
    const char *gap = out->is_exportable ? out->base : find_gap(array, out, &other);
    if (!gap) return UNIQD_OK;
    if (!other.bytes) return error_set(err, status, "%s", why.message);
    return error_set(err, status, "%s must lie on one GPU, but at %p it goes on in other memory",
                     what, (const void *)gap);
}

static const struct device_pointer *find_recent(const struct allocation_cache *cache,
                                                const uniqd_array *array) {
    const uintptr_t start = (uintptr_t)view_start(array);
    for (unsigned i = 0; i < MIN(cache->count, COUNT_OF(cache->recent)); i++) {
        const struct device_pointer *memory = &cache->recent[i];
        if (start - (uintptr_t)memory->base < memory->bytes)
            return view_lies_in(array, memory->base, memory->bytes) ? memory : NULL;
    }
    return NULL;
}

uniqd_status driver_locate_leaf(struct allocation_cache *cache, const struct leaf *leaf,
                                struct device_pointer *out, uniqd_error *err) {
    const struct device_pointer *known = find_recent(cache, leaf->array);
    if (known) {
        *out = *known;
        return UNIQD_OK;
    }
    if (driver_locate(leaf->array, "", out, NULL) != UNIQD_OK)
        return driver_locate(leaf->array, leaf_name(leaf).text, out, err);
    /* An allocation that one leaf fills has no other, and would only evict one that has. */
    if (out->bytes > array_bytes(leaf->array))
        cache->recent[cache->count++ % COUNT_OF(cache->recent)] = *out;
    return UNIQD_OK;
}

uniqd_status driver_enter(void *context, struct entered_context *out, uniqd_error *err) {
    void *current = NULL;
    out->was_pushed = false;
    TRY(check(driver.context_id(context, &out->id), "use the memory's context", err));
    if (!driver.current(&current) && current == context) return UNIQD_OK;
    TRY(push_context(context, err));
    out->was_pushed = true;
    return UNIQD_OK;
}

void driver_leave(struct entered_context entered) {
    if (entered.was_pushed) pop_context(0, NULL, NULL);
}

uniqd_status driver_check_may_wait(void *stream, uniqd_error *err) {
    int status = 0;
    if (stream == UNIQD_NO_STREAM) return UNIQD_OK;
    TRY(check(driver.is_capturing(stream, &status), "use the array's stream", err));
    if (!status) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "a CUDA graph is capturing the stream, so the job cannot wait for its "
                     "result; use uniqd_enqueue(), or wait=False in Python");
}

/* CUDA has no timed wait, so poll. By default cuStreamSynchronize() spins too. */
static uniqd_status synchronize_until(void *stream, uint64_t until, uniqd_error *err) {
    TRY(driver_check_may_wait(stream, err));
    int result;
    if (until == NO_DEADLINE) result = driver.synchronize(stream);
    else
        while ((result = driver.query(stream)) == NOT_READY && now_us() < until) sched_yield();
    return result == NOT_READY ? UNIQD_E_DEADLINE : check(result, "finish the array's stream", err);
}

uniqd_status driver_synchronize(void *context, void *stream, uint64_t until, uniqd_error *err) {
    TRY(push_context(context, err));
    const uniqd_status status = synchronize_until(stream, until, err);
    pop_context(0, NULL, NULL);
    return status;
}

uint64_t driver_free_bytes(void *context) {
    size_t bytes = 0, total;
    if (push_context(context, NULL) != UNIQD_OK) return 0;
    return pop_context(driver.memory_info(&bytes, &total), "measure the GPU", NULL) == UNIQD_OK
               ? bytes
               : 0;
}

uniqd_status driver_export(const struct device_pointer *memory, struct exported_memory *out,
                           uniqd_error *err) {
    int device;
    *out = (struct exported_memory){0};
    TRY(push_context(memory->context, err));
    int result = driver.device(&device, memory->ordinal);
    if (!result) result = driver.uuid(out->gpu_uuid, device);
    if (!result) result = driver.get_handle(out->handle, memory->base);
    return pop_context(result, "export device memory", err);
}

static void release(const struct device_pointer *memory) {
    if (push_context(memory->context, NULL) == UNIQD_OK)
        pop_context(driver.release(memory->base), "free device memory", NULL);
}

uniqd_status driver_alloc(void *context, uint64_t bytes, struct device_pointer *out,
                          uniqd_error *err) {
    struct device_pointer memory = {.context = context};
    TRY(push_context(context, err));
    TRY(pop_context(driver.alloc((void **)&memory.base, bytes), "allocate device memory", err));
    uniqd_status status = describe(memory.base, UNIQD_NO_STREAM, "a copy", out, err);
    if (status == UNIQD_OK && !out->is_exportable)
        status = error_set(err, UNIQD_E_UNAVAILABLE, "this GPU cannot share memory by CUDA IPC");
    if (status != UNIQD_OK) release(&memory);
    return status;
}

bool driver_is_allocated(const struct device_pointer *memory) {
    uint64_t id = 0;
    return !driver.attributes(1, &(int){POINTER_BUFFER_ID}, (void *[]){&id}, memory->base) &&
           id == memory->buffer_id;
}

void driver_free(const struct device_pointer *memory) {
    if (driver_is_allocated(memory)) release(memory);
}

uniqd_status driver_copy(void *context, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err) {
    void *stream = NULL;
    TRY(push_context(context, err));
    int result = driver.create_stream(&stream, STREAM_NON_BLOCKING);
    if (!result) result = driver.copy(to, from, bytes, stream);
    if (!result) result = driver.synchronize(stream);
    if (stream) driver.destroy_stream(stream);
    return pop_context(result, "copy a device array", err);
}
