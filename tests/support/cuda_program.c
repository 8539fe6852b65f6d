#include "tests/support/cuda_program.h"

#include <dlfcn.h>
#include <unistd.h>

#include "kernels/backend/plugin.h"

struct cuda cuda;
static void *library;

static void (*explain_failure)(const void *);
static const void *failure_context;

void cuda_on_failure(void (*explain)(const void *context), const void *context) {
    explain_failure = explain;
    failure_context = context;
}

void cuda_check(int result, const char *call, const char *file, int line) {
    if (!result) return;
    if (explain_failure) explain_failure(failure_context);
    cuda_on_failure(NULL, NULL);
    ck_abort_msg("%s:%d: CUDA error %d from %s", file, line, result, call);
}

void *cuda_symbol(const char *symbol) {
    void *found = dlsym(library, symbol);
    ck_assert_msg(found, "libcuda lacks %s", symbol);
    return found;
}

/* Once a stand-in is loaded, its soname answers libuniqd's dlopen() too. */
static void *load_stand_in(const char *file) {
    void *loaded = dlopen(test_build_path(file).text, RTLD_NOW);
    ck_assert_msg(loaded, "%s", dlerror());
    return loaded;
}

bool cuda_load_driver(bool is_real) {
    library =
        is_real ? dlopen("libcuda.so.1", RTLD_NOW) : load_stand_in("tests/fake-cuda/libcuda.so.1");
    if (!library) {
        test_skip_without_gpu("there is no libcuda");
        return false;
    }
#define AS_LOOKUP(name, symbol, ...) cuda.name = cuda_symbol(#symbol);
    TEST_CUDA_CALLS(AS_LOOKUP)
    return true;
}

bool cuda_load(bool is_real) {
    if (!cuda_load_driver(is_real)) return false;
    /* Else a build with CUDA would load its real plug-in on the fake driver. */
    if (!is_real) load_stand_in("tests/simulated-plugin/" PLUGIN_FILE);
    return true;
}

void cuda_start(void) {
    void *context;
    CUDA(init(0));
    CUDA(retain(&context, 0));
    CUDA(push(context));
}

bool build_has_plugin(void) { return access(test_build_path("lib/" PLUGIN_FILE).text, F_OK) == 0; }

bool cuda_open(bool is_real) {
    if (!cuda_load(is_real)) return false;
    const bool has_plugin = !is_real || build_has_plugin();
    if (!has_plugin || cuda.init(0)) {
        test_skip_without_gpu(has_plugin ? "the driver does not start" : "this build lacks CUDA");
        return false;
    }
    cuda_start();
    return true;
}

unsigned fake_count(const char *name) { return *(_Atomic unsigned *)cuda_symbol(name); }

enum { PINNED = 1, ON_DEVICE = 1, READ_WRITE = 3, ATTACH_GLOBAL = 1, ALIGNMENT = 256 };

static const struct allocation_properties on_first_gpu = {PINNED, .location_type = ON_DEVICE};

size_t mapping_granule(void) {
    size_t granule;
    CUDA(granularity(&granule, &on_first_gpu, 0));
    return granule;
}

bool map_pages(void *at, size_t bytes, int device) {
    struct allocation_properties properties = on_first_gpu;
    properties.device = device;
    uint64_t pages;
    if (cuda.create_pages(&pages, bytes, &properties, 0)) return false;
    CUDA(map(at, bytes, 0, pages, 0));
    CUDA(release_pages(pages));
    CUDA(set_access(at, bytes, &(struct access_description){ON_DEVICE, device, READ_WRITE}, 1));
    return true;
}

/* Two mappings of one size, which meet near the middle of the memory. */
struct mappings {
    size_t each, lead;
};

static struct mappings mappings_for(size_t bytes) {
    const size_t granule = mapping_granule();
    const size_t half = round_up(divide_up(bytes, 2), ALIGNMENT), each = round_up(half, granule);
    return (struct mappings){each, each - half};
}

static void *map_memory(size_t bytes) {
    const struct mappings mappings = mappings_for(bytes);
    void *base;
    CUDA(reserve_addresses(&base, 2 * mappings.each, 0, NULL, 0));
    for (size_t i = 0; i < 2; i++)
        ck_assert(map_pages((char *)base + i * mappings.each, mappings.each, 0));
    return (char *)base + mappings.lead;
}

static void unmap_memory(void *memory, size_t bytes) {
    const struct mappings mappings = mappings_for(bytes);
    char *base = (char *)memory - mappings.lead;
    for (size_t i = 0; i < 2; i++) CUDA(unmap(base + i * mappings.each, mappings.each));
    CUDA(free_addresses(base, 2 * mappings.each));
}

void *device_alloc(enum memory_kind kind, size_t bytes) {
    void *memory;
    if (kind == MAPPED) return map_memory(bytes);
    if (kind == PLAIN) CUDA(alloc(&memory, bytes));
    else if (kind == MANAGED) CUDA(alloc_managed(&memory, bytes, ATTACH_GLOBAL));
    else CUDA(alloc_pooled(&memory, bytes, NULL));
    if (kind == POOLED) CUDA(await(NULL));
    return memory;
}

void device_free(enum memory_kind kind, void *memory, size_t bytes) {
    if (kind == MAPPED) unmap_memory(memory, bytes);
    else CUDA(release(memory));
}

void device_copy(void *to, const void *from, size_t bytes, void *stream) {
    if (bytes) CUDA(copy(to, from, bytes, stream));
    CUDA(await(stream));
}

uint64_t device_free_bytes(void) {
    size_t bytes, total;
    CUDA(memory_info(&bytes, &total));
    return bytes;
}

void *stream_open(void) {
    void *stream;
    CUDA(open_stream(&stream, STREAM_NON_BLOCKING));
    return stream;
}

void stream_order(void *earlier, void *later) {
    void *event;
    CUDA(open_event(&event, EVENT_UNTIMED));
    CUDA(record(event, earlier));
    CUDA(wait_event(later, event, 0));
    CUDA(close_event(event));
}

static void sleep_for(void *microseconds) { usleep((useconds_t)(uintptr_t)microseconds); }

void stream_delay(void *stream, unsigned microseconds) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    CUDA(call_back(stream, sleep_for, (void *)(uintptr_t)microseconds));
}

void *capture_end(void *stream) {
    void *graph, *executable;
    CUDA(end_capture(stream, &graph));
    CUDA(instantiate(&executable, graph, 0));
    CUDA(close_graph(graph));
    return executable;
}
