#include "kernels/cuda/kernel_cache.h"

#include <stdlib.h>

#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/precompiled/closeness.h"
#include "kernels/expr/program.h"

enum { MAX_KERNELS = 256 }; /* exceeded only by kernels in use */

/* With the program's signature, this determines the kernel. */
struct kernel_key {
    uint32_t source, alignment, packed, compacts, has_segments, aux, a_type, b_type, a_size, b_size,
        close_type, signature_bytes;
    struct column_layout columns;
};

struct kernel_entry {
    struct compiled_kernel kernel;
    TAILQ_ENTRY(kernel_entry) link;
    cudaLibrary_t library;
    uint64_t refs;
    struct kernel_key key;
    char signature[];
};

/* The type for which a precompiled kernel stands in for the program, if one does. */
static uniqd_type close_type_of(const struct program_use *use) {
    const bool is_aligned = use->alignment == program_facts(use->program).a_size;
    return is_aligned ? use->program->closeness.type : UNIQD_NO_TYPE;
}

static struct kernel_key key_of(const struct program_use *use, const void **signature) {
    size_t bytes;
    *signature = program_signature(use->program, &bytes);
    const struct program_facts facts = program_facts(use->program);
    return (struct kernel_key){
        use->source,        use->alignment,  use->packed, use->compacts, use->has_segments,
        use->aux,           use->a_type,     use->b_type, facts.a_size,  facts.b_size,
        close_type_of(use), (uint32_t)bytes, use->columns};
}

static void entry_free(struct kernel_entry *entry) {
    if (entry->library) (void)cudaLibraryUnload(entry->library);
    free(entry);
}

void kernels_unload(struct cuda_context *context) {
    for (struct kernel_entry *entry; (entry = TAILQ_FIRST(&context->kernels));) {
        TAILQ_REMOVE(&context->kernels, entry, link);
        entry_free(entry);
    }
}

const void *kernel_find(struct cuda_context *context, const struct program_use *use) {
    const void *signature;
    const struct kernel_key key = key_of(use, &signature);
    struct kernel_entry *entry;
    pthread_mutex_lock(&context->kernels_lock);
    TAILQ_FOREACH (entry, &context->kernels, link)
        if (memcmp(&entry->key, &key, sizeof key) == 0 &&
            memcmp(entry->signature, signature, key.signature_bytes) == 0)
            break;
    if (entry) {
        entry->refs++;
        TAILQ_REMOVE(&context->kernels, entry, link);
        TAILQ_INSERT_HEAD(&context->kernels, entry, link);
    }
    pthread_mutex_unlock(&context->kernels_lock);
    return entry ? &entry->kernel : NULL;
}

void kernel_forget(struct cuda_context *context, const void *kernel) {
    pthread_mutex_lock(&context->kernels_lock);
    CONTAINER_OF(kernel, struct kernel_entry, kernel)->refs--;
    pthread_mutex_unlock(&context->kernels_lock);
}

/* Unlinks the least recently used idle entry, if the cache is over its limit. */
static struct kernel_entry *evict(struct cuda_context *context) {
    struct kernel_entry *entry = NULL;
    pthread_mutex_lock(&context->kernels_lock);
    if (context->kernel_count > MAX_KERNELS) entry = TAILQ_LAST(&context->kernels, kernel_entries);
    while (entry && entry->refs) entry = TAILQ_PREV(entry, kernel_entries, link);
    if (entry) {
        TAILQ_REMOVE(&context->kernels, entry, link);
        context->kernel_count--;
    }
    pthread_mutex_unlock(&context->kernels_lock);
    return entry;
}

static void insert(struct cuda_context *context, struct kernel_entry *entry) {
    pthread_mutex_lock(&context->kernels_lock);
    TAILQ_INSERT_HEAD(&context->kernels, entry, link);
    context->kernel_count++;
    pthread_mutex_unlock(&context->kernels_lock);
    for (struct kernel_entry *victim; (victim = evict(context));) entry_free(victim);
}

uniqd_status kernel_build(const struct cuda_context *context, const struct program_use *use,
                          kernel_compiler *compile, struct kernel_image *out, uniqd_error *err) {
    *out = (struct kernel_image){.span = VECTOR_BYTES / use->alignment};
    if (close_type_of(use)) return UNIQD_OK;
    char *source = kernel_source(use, &out->span);
    if (!source) return error_set(err, UNIQD_E_NOMEM, "no memory to compile a kernel");
    const uniqd_status status = compile(source, context->architecture, &out->cubin, err);
    if (status != UNIQD_OK) free(out->cubin.bytes);
    free(source);
    return status;
}

static cudaError_t load(const struct cuda_context *context, const struct program_use *use,
                        const char *cubin, struct kernel_entry *entry) {
    struct compiled_kernel *kernel = &entry->kernel;
    kernel->takes_closeness = !cubin;
    if (cubin) {
        cudaKernel_t function;
        TRY_RUNTIME(cudaLibraryLoadData(&entry->library, cubin, NULL, NULL, 0, NULL, NULL, 0));
        TRY_RUNTIME(cudaLibraryGetKernel(&function, entry->library, PROGRAM_KERNEL_NAME));
        kernel->function = function;
    } else {
        kernel->function = closeness_kernel(close_type_of(use), use->a_type != UNIQD_NO_TYPE);
    }
    return use->compacts ? configure_compact(context, kernel->function, &kernel->threads)
                         : configure_reduce(context, kernel->function, &kernel->blocks);
}

cudaError_t kernel_load(struct cuda_context *context, const struct program_use *use,
                        struct kernel_image image, const void **out) {
    const void *signature;
    const struct kernel_key key = key_of(use, &signature);
    struct kernel_entry *entry = malloc(sizeof *entry + key.signature_bytes);
    cudaError_t result = cudaErrorMemoryAllocation;
    if (entry) {
        *entry = (struct kernel_entry){.kernel.span = image.span, .refs = 1, .key = key};
        memcpy(entry->signature, signature, key.signature_bytes);
        result = load(context, use, image.cubin.bytes, entry);
    }
    free(image.cubin.bytes);
    if (result == cudaSuccess) {
        *out = &entry->kernel;
        insert(context, entry);
    } else if (entry) {
        entry_free(entry);
    }
    return result;
}
