#include "kernels/cuda/owned/memory.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/owned/persistent.h"
#include "kernels/cuda/owned/quantum.h"

enum { MAX_CACHED_BYTES = MIB, ANY_SIZE = 0 };

/* NULL if it has no block of that size. */
static void *cache_take(struct block_cache *cache, uint64_t bytes) {
    void *memory = NULL;
    pthread_mutex_lock(&cache->lock);
    for (unsigned i = 0; !memory && i < CACHED_BLOCKS; i++) {
        if (bytes != ANY_SIZE && cache->blocks[i].bytes != bytes) continue;
        memory = cache->blocks[i].memory;
        cache->blocks[i] = (struct cached_block){0};
    }
    pthread_mutex_unlock(&cache->lock);
    return memory;
}

/* Returns what to free instead: that block, an evicted one, or NULL. */
static void *cache_put(struct block_cache *cache, void *memory, uint64_t bytes) {
    if (bytes > MAX_CACHED_BYTES) return memory;
    pthread_mutex_lock(&cache->lock);
    struct cached_block *block = &cache->blocks[cache->oldest++ % CACHED_BLOCKS];
    void *evicted = block->memory;
    *block = (struct cached_block){memory, bytes};
    pthread_mutex_unlock(&cache->lock);
    return evicted;
}

/* Streams are created at the start, since the GPU may later have no memory left for one. Calls take
 * them round-robin, and so seldom wait for another thread's work. */
static cudaStream_t next_stream(struct cuda_device *device) {
    cudaStream_t of_quantum = cuda_quantum_stream(device);
    return of_quantum ? of_quantum
                      : device->memory_streams[device->memory_calls++ % MEMORY_STREAMS];
}

/* The first pageable copy on a stream is slow, since the driver sets up its staging buffers. */
static uniqd_status warm_up(struct cuda_device *device, uniqd_error *err) {
    enum { BYTES = 256 * KIB };
    void *on_device = NULL, *host = calloc(1, BYTES);
    if (!host) return error_set(err, UNIQD_E_NOMEM, "out of memory");
    uniqd_status status = cuda_reserve(&device->backend, BYTES, &on_device, err);
    if (status == UNIQD_OK) {
        for (unsigned i = 0; i < MEMORY_STREAMS && status == UNIQD_OK; i++)
            status = cuda_copy(&device->backend, on_device, host, BYTES, err);
        for (unsigned i = 0; i < MEMORY_STREAMS && status == UNIQD_OK; i++)
            status = cuda_copy(&device->backend, host, on_device, BYTES, err);
        cuda_release(&device->backend, on_device, BYTES);
    }
    free(host);
    return status;
}

uniqd_status cuda_open_memory(struct cuda_device *device, uniqd_error *err) {
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device->ordinal}};
    device->cache = (struct block_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY_CUDA(cudaMemPoolCreate(&device->pool, &properties), "create a memory pool");
    uint64_t keep = UINT64_MAX; /* until cuda_trim() */
    TRY_CUDA(cudaMemPoolSetAttribute(device->pool, cudaMemPoolAttrReleaseThreshold, &keep),
             "set up its memory pool");
    for (unsigned i = 0; i < MEMORY_STREAMS; i++)
        TRY_CUDA(cudaStreamCreateWithFlags(&device->memory_streams[i], cudaStreamNonBlocking),
                 "create a stream");
    TRY_CUDA(cudaMalloc(&device->probe, 1), "allocate memory");
    return warm_up(device, err);
}

static void free_to_pool(struct cuda_device *device, void *memory) {
    if (persistent_stop_and_select(device, NULL) != UNIQD_OK) return;
    cudaStream_t stream = next_stream(device);
    (void)cuda_check(device, cudaFreeAsync(memory, stream), "free memory", NULL);
    /* Other streams can reuse the block only once the free has completed. */
    (void)cuda_check(device, cudaStreamSynchronize(stream), "free memory", NULL);
}

static void free_cached(struct cuda_device *device) {
    for (void *memory; (memory = cache_take(&device->cache, ANY_SIZE));)
        free_to_pool(device, memory);
}

void cuda_close_memory(struct cuda_device *device) {
    free_cached(device);
    (void)cudaFree(device->probe);
    for (unsigned i = 0; i < MEMORY_STREAMS && device->memory_streams[i]; i++)
        (void)cudaStreamDestroy(device->memory_streams[i]);
    if (device->pool) (void)cudaMemPoolDestroy(device->pool);
}

static uniqd_status allocate(struct cuda_device *device, uint64_t bytes, bool zeroed, void **out,
                             uniqd_error *err) {
    const uint64_t rounded = round_up(bytes, VECTOR_BYTES);
    cudaStream_t stream = next_stream(device);
    TRY(cuda_select(device, err));
    void *memory = cache_take(&device->cache, rounded);
    if (!memory)
        TRY_CUDA(cudaMallocFromPoolAsync(&memory, rounded, device->pool, stream),
                 "allocate memory");
    cudaError_t result = zeroed ? cudaMemsetAsync(memory, 0, rounded, stream) : cudaSuccess;
    if (result == cudaSuccess && !cuda_quantum_stream(device))
        result = cudaStreamSynchronize(stream);
    if (result == cudaSuccess) *out = memory;
    else free_to_pool(device, memory);
    return cuda_check(device, result, "allocate memory", err);
}

uniqd_status cuda_alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    return allocate(device_of(backend), bytes, true, out, err);
}

uniqd_status cuda_reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    return allocate(device_of(backend), bytes, false, out, err);
}

void cuda_release(struct backend *backend, void *memory, uint64_t bytes) {
    struct cuda_device *device = device_of(backend);
    /* Any other stream may take it from the cache at once. */
    (void)cuda_sync_quantum(NULL, NULL);
    void *evicted = cache_put(&device->cache, memory, round_up(bytes, VECTOR_BYTES));
    if (evicted) free_to_pool(device, evicted);
}

void cuda_trim(struct backend *backend) {
    struct cuda_device *device = device_of(backend);
    free_cached(device);
    if (persistent_stop_and_select(device, NULL) == UNIQD_OK)
        (void)cuda_check(device, cudaMemPoolTrimTo(device->pool, 0), "give memory back", NULL);
}

uint64_t cuda_kept_bytes(struct backend *backend) {
    struct cuda_device *device = device_of(backend);
    uint64_t reserved = 0, used = 0;
    if (cuda_select(device, NULL) != UNIQD_OK ||
        cudaMemPoolGetAttribute(device->pool, cudaMemPoolAttrReservedMemCurrent, &reserved) !=
            cudaSuccess ||
        cudaMemPoolGetAttribute(device->pool, cudaMemPoolAttrUsedMemCurrent, &used) != cudaSuccess)
        return 0;
    return reserved - MIN(reserved, used);
}

uniqd_status cuda_free_bytes(struct backend *backend, uint64_t *out, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    size_t unused = 0, total = 0;
    TRY(cuda_select(device, err));
    TRY_CUDA(cudaMemGetInfo(&unused, &total), "tell its free memory");
    *out = unused;
    return UNIQD_OK;
}

uniqd_status cuda_copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                       uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    TRY(cuda_sync_quantum(device, err));
    TRY(cuda_select(device, err));
    cudaStream_t stream = next_stream(device);
    TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy");
    return cuda_check(device, cudaStreamSynchronize(stream), "copy", err);
}

/* A pool's memory is not mapped on other devices, so cudaMemcpyAsync() cannot access it. */
uniqd_status cuda_copy_peer(struct backend *backend, void *to, struct backend *peer,
                            const void *from, uint64_t bytes, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    TRY(cuda_sync_quantum(device, err));
    TRY(cuda_select(device, err));
    cudaStream_t stream = next_stream(device);
    TRY_CUDA(
        cudaMemcpyPeerAsync(to, device->ordinal, from, device_of(peer)->ordinal, bytes, stream),
        "copy from another GPU");
    return cuda_check(device, cudaStreamSynchronize(stream), "copy from another GPU", err);
}

bool cuda_pin(struct backend *backend, void *memory, uint64_t bytes) {
    struct cuda_device *device = device_of(backend);
    return persistent_stop_and_select(device, NULL) == UNIQD_OK &&
           cuda_check(device, cudaHostRegister(memory, bytes, cudaHostRegisterPortable),
                      "pin memory", NULL) == UNIQD_OK;
}

void cuda_unpin(struct backend *backend, void *memory) {
    struct cuda_device *device = device_of(backend);
    if (persistent_stop_and_select(device, NULL) == UNIQD_OK)
        (void)cuda_check(device, cudaHostUnregister(memory), "unpin memory", NULL);
}

/* The size of an allocation. The runtime API has no such call, and the driver is not linked. */
static uniqd_status allocation_size(struct cuda_device *device, const void *memory, uint64_t *bytes,
                                    uniqd_error *err) {
    enum { AS_IN_CUDA_12 = 12000 };
    CUresult (*get_range)(CUdeviceptr *, size_t *, CUdeviceptr) = NULL;
    TRY_CUDA(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&get_range,
                                              AS_IN_CUDA_12, cudaEnableDefault, NULL),
             "find cuMemGetAddressRange");
    const CUdeviceptr start = (uintptr_t)memory;
    CUdeviceptr base = 0;
    size_t size = 0;
    if (!get_range || get_range(&base, &size, start) != CUDA_SUCCESS || start - base >= size)
        return error_set(err, UNIQD_E_DEVICE, "GPU %u could not tell the size of imported memory",
                         device->backend.gpu);
    *bytes = base + size - start;
    return UNIQD_OK;
}

/* CUDA would also open memory on a peer of the device that the client named. */
static uniqd_status check_location(struct cuda_device *device, const void *memory,
                                   uniqd_error *err) {
    struct cudaPointerAttributes attributes;
    TRY_CUDA(cudaPointerGetAttributes(&attributes, memory), "describe imported memory");
    if (attributes.type == cudaMemoryTypeDevice && attributes.device == device->ordinal &&
        (uintptr_t)memory % VECTOR_BYTES == 0)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "the CUDA IPC handle names no allocation on GPU %u",
                     device->backend.gpu);
}

uniqd_status cuda_import(struct backend *backend, const uint8_t handle[IPC_HANDLE_BYTES],
                         void **out, uint64_t *bytes, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    cudaIpcMemHandle_t ipc_handle;
    _Static_assert(sizeof ipc_handle == IPC_HANDLE_BYTES, "the protocol carries it whole");
    memcpy(&ipc_handle, handle, sizeof ipc_handle);
    void *memory = NULL;
    TRY(persistent_stop_and_select(device, err));
    TRY_CUDA(cudaIpcOpenMemHandle(&memory, ipc_handle, cudaIpcMemLazyEnablePeerAccess),
             "open the caller's memory");
    uniqd_status status = check_location(device, memory, err);
    if (status == UNIQD_OK) status = allocation_size(device, memory, bytes, err);
    if (status == UNIQD_OK) *out = memory;
    else cuda_unimport(backend, memory);
    return status;
}

void cuda_unimport(struct backend *backend, void *memory) {
    struct cuda_device *device = device_of(backend);
    if (persistent_stop_and_select(device, NULL) == UNIQD_OK)
        (void)cuda_check(device, cudaIpcCloseMemHandle(memory), "close the caller's memory", NULL);
}
