#include "tests/device/program.h"

#include <dlfcn.h>
#include <stdlib.h>

struct cuda cuda;
static void *library;

static void *find(const char *symbol) {
    void *found = dlsym(library, symbol);
    ck_assert_msg(found, "libcuda lacks %s", symbol);
    return found;
}

/* Once the fake is loaded, its soname answers libuniqd's dlopen() too. */
bool cuda_load(bool is_real) {
    const struct path fake = test_build_path("tests/fake-cuda/libcuda.so.1");
    library = dlopen(is_real ? "libcuda.so.1" : fake.text, RTLD_NOW);
    ck_assert_msg(library || is_real, "%s", dlerror());
    if (!library) {
        test_skip_without_gpu("there is no libcuda");
        return false;
    }
#define AS_LOOKUP(name, symbol, ...) cuda.name = find(#symbol);
    TEST_CUDA_CALLS(AS_LOOKUP)
    return true;
}

void cuda_start(void) {
    void *context;
    CUDA(init(0));
    CUDA(retain(&context, 0));
    CUDA(push(context));
}

unsigned fake_count(const char *name) { return *(_Atomic unsigned *)find(name); }

static void copy(void *to, const void *from, size_t bytes) {
    CUDA(copy(to, from, bytes, NULL));
    CUDA(await(NULL));
}

uniqd_array to_device(enum memory_kind kind, uniqd_array host) {
    enum { ATTACH_GLOBAL = 1 };
    const size_t bytes = host.length * uniqd_element_size(host);
    uniqd_array device = uniqd_on_device(host, NULL);
    if (kind == PLAIN) CUDA(alloc(&device.data, bytes));
    else if (kind == POOLED) CUDA(alloc_pooled(&device.data, bytes, NULL));
    else CUDA(alloc_managed(&device.data, bytes, ATTACH_GLOBAL));
    copy(device.data, host.data, bytes);
    return device;
}

uniqd_array device_steps(enum memory_kind kind, uint64_t length) {
    const uniqd_array host = host_steps(length);
    const uniqd_array device = to_device(kind, host);
    free(host.data);
    return device;
}

uniqd_array to_host(uniqd_array device) {
    const size_t bytes = device.length * uniqd_element_size(device);
    const uniqd_array host = uniqd_view(device.type, test_alloc(bytes), device.length);
    copy(host.data, device.data, bytes);
    return host;
}
