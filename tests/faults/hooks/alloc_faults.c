#include "tests/faults/hooks/alloc_faults.h"

#include <errno.h>
#include <fcntl.h>
#include <nng/nng.h>
#include <protobuf-c/protobuf-c.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct alloc_faults *own_alloc_faults = &(struct alloc_faults){0};

struct alloc_faults *alloc_faults_map(const char *path) {
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(struct alloc_faults)) != 0) abort();
    struct alloc_faults *faults =
        mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (faults == MAP_FAILED) abort();
    close(file);
    return faults;
}

__attribute__((constructor)) static void share_with_the_test(void) {
    const char *path = getenv(ALLOC_FAULTS_VARIABLE);
    if (path) own_alloc_faults = alloc_faults_map(path);
}

static bool fails(void) {
    struct alloc_faults *faults = own_alloc_faults;
    if (faults->countdown > 0 && atomic_fetch_sub(&faults->countdown, 1) == 1)
        faults->has_failed = true;
    else if (!faults->has_failed || !faults->is_persistent) return false;
    errno = ENOMEM;
    return true;
}

/* Begins the function that the linker's --wrap=name calls instead. */
#define HOOK(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type hooked_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                      \
    type hooked_##name(__VA_ARGS__)

HOOK(void *, malloc, size_t size) { return fails() ? NULL : real_malloc(size); }

HOOK(void *, calloc, size_t count, size_t size) {
    return fails() ? NULL : real_calloc(count, size);
}

HOOK(void *, realloc, void *old, size_t size) { return fails() ? NULL : real_realloc(old, size); }

HOOK(void *, reallocarray, void *old, size_t count, size_t size) {
    return fails() ? NULL : real_reallocarray(old, count, size);
}

HOOK(void *, aligned_alloc, size_t alignment, size_t size) {
    return fails() ? NULL : real_aligned_alloc(alignment, size);
}

HOOK(char *, strdup, const char *text) { return fails() ? NULL : real_strdup(text); }

HOOK(void *, mmap, void *at, size_t size, int access, int flags, int file, off_t offset) {
    return fails() ? MAP_FAILED : real_mmap(at, size, access, flags, file, offset);
}

HOOK(void *, tsearch, const void *key, void **root, int (*compare)(const void *, const void *)) {
    return !tfind(key, root, compare) && fails() ? NULL : real_tsearch(key, root, compare);
}

/* nng's own allocations are left alone, also when it is linked statically. */
HOOK(void *, nni_alloc, size_t size) { return size ? real_malloc(size) : NULL; }

HOOK(void *, nni_zalloc, size_t size) { return size ? real_calloc(1, size) : NULL; }

HOOK(int, nng_msg_alloc, nng_msg **out, size_t size) {
    return fails() ? NNG_ENOMEM : real_nng_msg_alloc(out, size);
}

static void *allocate_part(void *unused, size_t size) { return hooked_malloc(size); }

static void free_part(void *unused, void *part) { free(part); }

HOOK(ProtobufCMessage *, protobuf_c_message_unpack, const ProtobufCMessageDescriptor *descriptor,
     ProtobufCAllocator *allocator, size_t size, const uint8_t *bytes) {
    ProtobufCAllocator hooked = {allocate_part, free_part, NULL};
    return real_protobuf_c_message_unpack(descriptor, allocator ? allocator : &hooked, size, bytes);
}
