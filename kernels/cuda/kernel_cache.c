/* A card's compiled programs, found by their shape and use. The least recently used make way. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "kernels/cuda/card.h"
#include "kernels/cuda/compile.h"
#include "kernels/expr/program.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { MAX_KERNELS = 256 }; /* besides those that jobs hold */

/* All that decides a kernel's source, besides its program's shape. */
struct key {
    uint32_t source, alignment, packed, gathers, extras, a_type, b_type, a_size, b_size,
        shape_bytes;
};

struct entry {
    struct compiled_kernel kernel;
    TAILQ_ENTRY(entry) link;
    cudaLibrary_t library;
    unsigned users;
    struct key key;
    char shape[];
};

struct kernel_cache {
    pthread_mutex_t lock;               /* never held while compiling, loading or unloading */
    TAILQ_HEAD(entries, entry) entries; /* the last used first */
    unsigned count;
    unsigned architecture;
};

static void entry_free(struct entry *entry) {
    if (entry->library) (void)cudaLibraryUnload(entry->library);
    free(entry);
}

void card_open_kernels(struct card *card, const struct cudaDeviceProp *properties) {
    const unsigned architecture = (unsigned)(10 * properties->major + properties->minor);
    if (compiler_try(architecture, &card->no_compiler_reason) != UNIQD_OK) return;
    card->kernels = malloc(sizeof *card->kernels);
    if (!card->kernels) {
        error_format(&card->no_compiler_reason, "the daemon had no memory for its kernels");
        return;
    }
    *card->kernels =
        (struct kernel_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .architecture = architecture};
    TAILQ_INIT(&card->kernels->entries);
    card->backend.runs_programs = true;
}

void card_close_kernels(struct card *card) {
    if (!card->kernels) return;
    for (struct entry *entry = TAILQ_FIRST(&card->kernels->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        entry_free(entry);
    }
    free(card->kernels);
}

static struct key key_of(const struct program_use *use, const void **shape) {
    const struct program_facts facts = program_facts(use->program);
    size_t bytes;
    *shape = program_signature(use->program, &bytes);
    return (struct key){use->source, use->alignment, use->packed,  use->compacts, use->aux,
                        use->a_type, use->b_type,    facts.a_size, facts.b_size,  (uint32_t)bytes};
}

static struct entry *find_and_hold(struct kernel_cache *cache, const struct key *key,
                                   const void *shape) {
    struct entry *entry;
    pthread_mutex_lock(&cache->lock);
    TAILQ_FOREACH (entry, &cache->entries, link)
        if (memcmp(&entry->key, key, sizeof *key) == 0 &&
            memcmp(entry->shape, shape, key->shape_bytes) == 0)
            break;
    if (entry) {
        entry->users++;
        TAILQ_REMOVE(&cache->entries, entry, link);
        TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

/* Takes one out, if the cache has too many. */
static struct entry *take_surplus(struct kernel_cache *cache) {
    struct entry *entry = NULL;
    pthread_mutex_lock(&cache->lock);
    if (cache->count > MAX_KERNELS) TAILQ_FOREACH_REVERSE(entry, &cache->entries, entries, link) {
            if (!entry->users) break;
        }
    if (entry) {
        TAILQ_REMOVE(&cache->entries, entry, link);
        cache->count--;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void insert(struct kernel_cache *cache, struct entry *entry) {
    pthread_mutex_lock(&cache->lock);
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    cache->count++;
    pthread_mutex_unlock(&cache->lock);
    for (struct entry *surplus; (surplus = take_surplus(cache));) entry_free(surplus);
}

static uniqd_status load(struct card *card, struct entry *entry, const char *cubin, bool gathers,
                         uniqd_error *err) {
    cudaKernel_t function;
    card_dismiss_lingerers(card);
    TRY(card_enter(card, err));
    TRY_CUDA(cudaLibraryLoadData(&entry->library, cubin, NULL, NULL, 0, NULL, NULL, 0),
             "load a kernel");
    TRY_CUDA(cudaLibraryGetKernel(&function, entry->library, PROGRAM_KERNEL_NAME), "load a kernel");
    entry->kernel.function = function;
    return gathers ? card_fit_gather(card, function, err)
                   : card_fit_scan(card, function, &entry->kernel.blocks, err);
}

static uniqd_status build(struct card *card, const struct program_use *use, struct entry *entry,
                          uniqd_error *err) {
    char *source = kernel_source(use, &entry->kernel.span);
    struct cubin cubin;
    if (!source) return error_set(err, UNIQD_E_NOMEM, "no memory to compile a kernel");
    uniqd_status status = compile_kernel(source, card->kernels->architecture, &cubin, err);
    if (status == UNIQD_OK) status = load(card, entry, cubin.bytes, use->compacts, err);
    free(cubin.bytes);
    free(source);
    return status;
}

uniqd_status card_prepare(struct backend *backend, const struct program_use *use, bool may_compile,
                          const void **kernel, uniqd_error *err) {
    struct card *card = card_of(backend);
    if (!card->kernels)
        return error_set(err, UNIQD_E_UNAVAILABLE, "on a GPU this job needs NVRTC, but %s",
                         card->no_compiler_reason.message);
    const void *shape;
    const struct key key = key_of(use, &shape);
    struct entry *entry = find_and_hold(card->kernels, &key, shape);
    if (!entry) {
        if (!may_compile) return UNIQD_E_AGAIN;
        if (!(entry = malloc(sizeof *entry + key.shape_bytes)))
            return error_set(err, UNIQD_E_NOMEM, "no memory to compile a kernel");
        *entry = (struct entry){.users = 1, .key = key};
        memcpy(entry->shape, shape, key.shape_bytes);
        const uniqd_status status = build(card, use, entry, err);
        if (status != UNIQD_OK) {
            entry_free(entry);
            return status;
        }
        insert(card->kernels, entry);
    }
    *kernel = &entry->kernel;
    return UNIQD_OK;
}

void card_forget(struct backend *backend, const void *kernel) {
    struct kernel_cache *cache = card_of(backend)->kernels;
    pthread_mutex_lock(&cache->lock);
    CONTAINER_OF(kernel, struct entry, kernel)->users--;
    pthread_mutex_unlock(&cache->lock);
}
