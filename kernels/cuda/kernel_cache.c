#include "kernels/cuda/kernel_cache.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "kernels/cuda/jit/compile.h"
#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/persistent.h"
#include "kernels/expr/program.h"

enum { MAX_KERNELS = 256 }; /* exceeded only by kernels in use */

/* With the program's signature, this determines the kernel's source. */
struct kernel_key {
    uint32_t source, alignment, packed, compacts, aux, a_type, b_type, a_size, b_size,
        signature_bytes;
};

struct kernel_entry {
    struct compiled_kernel kernel;
    TAILQ_ENTRY(kernel_entry) link;
    cudaLibrary_t library;
    unsigned refs;
    struct kernel_key key;
    char signature[];
};

struct kernel_cache {
    pthread_mutex_t lock; /* never held while compiling, loading or unloading */
    TAILQ_HEAD(entries, kernel_entry) entries; /* the most recently used first */
    unsigned count;
    unsigned architecture;
};

static void entry_free(struct kernel_entry *entry) {
    if (entry->library) (void)cudaLibraryUnload(entry->library);
    free(entry);
}

void cuda_open_kernels(struct cuda_device *device, const struct cudaDeviceProp *properties) {
    const unsigned architecture = (unsigned)(10 * properties->major + properties->minor);
    if (compiler_probe(architecture, &device->no_compiler_reason) != UNIQD_OK) return;
    device->kernels = malloc(sizeof *device->kernels);
    if (!device->kernels) {
        error_format(&device->no_compiler_reason, "the daemon had no memory for its kernels");
        return;
    }
    *device->kernels =
        (struct kernel_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .architecture = architecture};
    TAILQ_INIT(&device->kernels->entries);
    device->backend.runs_programs = true;
}

void cuda_close_kernels(struct cuda_device *device) {
    if (!device->kernels) return;
    for (struct kernel_entry *entry; (entry = TAILQ_FIRST(&device->kernels->entries));) {
        TAILQ_REMOVE(&device->kernels->entries, entry, link);
        entry_free(entry);
    }
    free(device->kernels);
}

static struct kernel_entry *find_and_ref(struct kernel_cache *cache, const struct kernel_key *key,
                                         const void *signature) {
    struct kernel_entry *entry;
    pthread_mutex_lock(&cache->lock);
    TAILQ_FOREACH (entry, &cache->entries, link)
        if (memcmp(&entry->key, key, sizeof *key) == 0 &&
            memcmp(entry->signature, signature, key->signature_bytes) == 0)
            break;
    if (entry) {
        entry->refs++;
        TAILQ_REMOVE(&cache->entries, entry, link);
        TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

/* Unlinks the least recently used idle entry, if the cache is over its limit. */
static struct kernel_entry *evict(struct kernel_cache *cache) {
    struct kernel_entry *entry = NULL;
    pthread_mutex_lock(&cache->lock);
    if (cache->count > MAX_KERNELS) TAILQ_FOREACH_REVERSE(entry, &cache->entries, entries, link) {
            if (!entry->refs) break;
        }
    if (entry) {
        TAILQ_REMOVE(&cache->entries, entry, link);
        cache->count--;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void insert(struct kernel_cache *cache, struct kernel_entry *entry) {
    pthread_mutex_lock(&cache->lock);
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    cache->count++;
    pthread_mutex_unlock(&cache->lock);
    for (struct kernel_entry *victim; (victim = evict(cache));) entry_free(victim);
}

static uniqd_status load(struct cuda_device *device, struct kernel_entry *entry, const char *cubin,
                         bool compacts, uniqd_error *err) {
    cudaKernel_t function;
    TRY(persistent_stop_and_select(device, err));
    TRY_CUDA(cudaLibraryLoadData(&entry->library, cubin, NULL, NULL, 0, NULL, NULL, 0),
             "load a kernel");
    TRY_CUDA(cudaLibraryGetKernel(&function, entry->library, PROGRAM_KERNEL_NAME), "load a kernel");
    entry->kernel.function = function;
    return compacts ? cuda_configure_compact(device, function, err)
                    : cuda_configure_reduce(device, function, &entry->kernel.blocks, err);
}

static uniqd_status build(struct cuda_device *device, const struct program_use *use,
                          struct kernel_entry *entry, uniqd_error *err) {
    char *source = kernel_source(use, &entry->kernel.span);
    struct cubin cubin;
    if (!source) return error_set(err, UNIQD_E_NOMEM, "no memory to compile a kernel");
    uniqd_status status = compile_kernel(source, device->kernels->architecture, &cubin, err);
    if (status == UNIQD_OK) status = load(device, entry, cubin.bytes, use->compacts, err);
    free(cubin.bytes);
    free(source);
    return status;
}

uniqd_status cuda_prepare(struct backend *backend, const struct program_use *use, bool may_compile,
                          const void **kernel, uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    if (!device->kernels)
        return error_set(err, UNIQD_E_UNAVAILABLE, "on a GPU this job needs NVRTC, but %s",
                         device->no_compiler_reason.message);
    size_t bytes;
    const void *signature = program_signature(use->program, &bytes);
    const struct program_facts facts = program_facts(use->program);
    const struct kernel_key key = {use->source,  use->alignment, use->packed, use->compacts,
                                   use->aux,     use->a_type,    use->b_type, facts.a_size,
                                   facts.b_size, (uint32_t)bytes};
    struct kernel_entry *entry = find_and_ref(device->kernels, &key, signature);
    if (!entry) {
        if (!may_compile) return UNIQD_E_AGAIN;
        if (!(entry = malloc(sizeof *entry + bytes)))
            return error_set(err, UNIQD_E_NOMEM, "no memory to compile a kernel");
        *entry = (struct kernel_entry){.refs = 1, .key = key};
        memcpy(entry->signature, signature, bytes);
        const uniqd_status status = build(device, use, entry, err);
        if (status != UNIQD_OK) {
            entry_free(entry);
            return status;
        }
        insert(device->kernels, entry);
    }
    *kernel = &entry->kernel;
    return UNIQD_OK;
}

void cuda_forget(struct backend *backend, const void *kernel) {
    struct kernel_cache *cache = device_of(backend)->kernels;
    pthread_mutex_lock(&cache->lock);
    CONTAINER_OF(kernel, struct kernel_entry, kernel)->refs--;
    pthread_mutex_unlock(&cache->lock);
}
