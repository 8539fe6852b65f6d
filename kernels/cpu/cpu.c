/* The CPU's table of operations, and what it learns about the machine when it opens. */
#include "kernels/cpu/cpu.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "kernels/backend/float_mode.h"
#include "kernels/cpu/hash_passes.h"
#include "kernels/cpu/key_passes.h"
#include "kernels/cpu/pages.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/segments.h"
#include "kernels/cpu/sort.h"
#include "kernels/cpu/ties.h"
#include "proto/util/error.h"

enum {
    /* One slice can fill the pool; more streams only let small jobs pass a large one. */
    STREAMS = 4,
    CACHED_BYTES = 32 * MIB, /* about what the last cache of a workstation holds */
};

struct cpu {
    struct backend backend;
    struct engine engine;
};

static struct cpu *cpu_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct cpu, backend);
}

static void cpu_close(struct backend *backend) {
    pool_free(cpu_of(backend)->engine.pool);
    free(cpu_of(backend));
}

/* With glibc 2.36's aligned_alloc(), the heap fragments and grows with the number of jobs. So this
 * aligns for itself, and notes the distance in the byte before. */
static void *alloc_small(uint64_t bytes, bool zeroed) {
    const size_t whole_lines = round_up(bytes, LINE_BYTES);
    uint8_t *block =
        zeroed ? calloc(1, whole_lines + LINE_BYTES) : malloc(whole_lines + LINE_BYTES);
    if (!block) return NULL;
    const uint8_t skipped = LINE_BYTES - (uintptr_t)block % LINE_BYTES;
    block[skipped - 1] = skipped;
#ifdef __SANITIZE_ADDRESS__
    __asan_poison_memory_region(block + skipped + whole_lines, LINE_BYTES - skipped);
#endif
    return block + skipped;
}

static void free_small(uint8_t *memory) {
    if (memory) free(memory - memory[-1]);
}

/* Linux aligns only whole huge pages. */
static void *alloc_large(uint64_t bytes) {
    bytes = round_up(bytes, HUGE_PAGE_BYTES);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE); /* only advice: small pages work too */
    return memory;
}

bool cpu_reserves_zeros(uint64_t bytes) { return bytes >= HUGE_PAGE_BYTES; }

static uniqd_status take(uint64_t bytes, bool zeroed, void **out, uniqd_error *err) {
    void *memory = cpu_reserves_zeros(bytes) ? alloc_large(bytes) : alloc_small(bytes, zeroed);
    if (!memory)
        return error_from_errno(err, UNIQD_E_NOMEM, "cannot get %" PRIu64 " bytes of host memory",
                                bytes);
    *out = memory;
    return UNIQD_OK;
}

static uniqd_status cpu_alloc(struct backend *backend, uint64_t bytes, void **out,
                              uniqd_error *err) {
    TRY(take(bytes, true, out, err));
    if (bytes <= MAX_TOUCHED_BYTES) touch_huge_pages(cpu_pool(backend), *out, bytes);
    return UNIQD_OK;
}

static uniqd_status cpu_reserve(struct backend *backend, uint64_t bytes, void **out,
                                uniqd_error *err) {
    return take(bytes, false, out, err);
}

static void cpu_release(struct backend *backend, void *memory, uint64_t bytes) {
    if (bytes < HUGE_PAGE_BYTES) free_small(memory);
    else munmap(memory, round_up(bytes, HUGE_PAGE_BYTES));
}

struct pool *cpu_pool(struct backend *cpu) {
    return cpu_of(cpu)->engine.pool;
}

void cpu_leave_cores_free(struct backend *cpu, bool is_wanted) {
    enum { MANY_THREADS = 8 };
    struct pool *pool = cpu_of(cpu)->engine.pool;
    pool_hold_back(pool, !is_wanted ? 0 : pool_size(pool) < MANY_THREADS ? 1 : 2);
}

void cpu_copy_uncached(struct backend *cpu, void *to, const void *from, uint64_t bytes) {
    struct engine engine = cpu_of(cpu)->engine;
    engine.uncached_bytes = 0;
    parallel_copy(&engine, to, from, bytes);
}

void cpu_settle_ties(struct backend *cpu, const struct hash_pass *pass, const struct sort *sort) {
    parallel_settle_ties(&cpu_of(cpu)->engine, pass, sort);
}

static uniqd_status cpu_copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                             uniqd_error *err) {
    parallel_copy(&cpu_of(backend)->engine, to, from, bytes);
    return UNIQD_OK;
}

static uniqd_status cpu_run(struct backend *backend, unsigned stream, const struct slice *slice,
                            struct summary *out, uniqd_error *err) {
    struct float_mode mode;
    const bool uses_floats = slice->predicate.program || slice->sink == SINK_ERRORS;
    if (uses_floats) float_mode_enter(&mode);
    *out = parallel_slice(&cpu_of(backend)->engine, slice);
    if (uses_floats) float_mode_leave(&mode);
    return UNIQD_OK;
}

static uniqd_status cpu_run_segments(struct backend *backend, unsigned stream,
                                     const struct slice *slice, const struct segment_table *table,
                                     uniqd_error *err) {
    struct float_mode mode;
    float_mode_enter(&mode);
    parallel_segments(&cpu_of(backend)->engine, slice, table);
    float_mode_leave(&mode);
    return UNIQD_OK;
}

static uniqd_status cpu_pass(struct backend *backend, unsigned stream, const struct pass *pass,
                             struct outcome *out, uniqd_error *err) {
    struct float_mode mode;
    float_mode_enter(&mode);
    *out = parallel_pass(&cpu_of(backend)->engine, pass);
    float_mode_leave(&mode);
    return UNIQD_OK;
}

static uniqd_status cpu_key_pass(struct backend *backend, unsigned stream,
                                 const struct key_pass *pass, uniqd_error *err) {
    parallel_key_pass(&cpu_of(backend)->engine, pass);
    return UNIQD_OK;
}

static uniqd_status cpu_hash_pass(struct backend *backend, unsigned stream,
                                  const struct hash_pass *pass, uint64_t *total, uniqd_error *err) {
    parallel_hash_pass(&cpu_of(backend)->engine, pass);
    if (total) *total = *pass->total;
    return UNIQD_OK;
}

static uint64_t cpu_count_workspace(struct backend *backend, const struct key_pass *pass) {
    return count_workspace_bytes(&cpu_of(backend)->engine, pass);
}

static uniqd_status cpu_sort(struct backend *backend, unsigned stream, struct sort *sort,
                             uniqd_error *err) {
    parallel_sort(&cpu_of(backend)->engine, sort);
    return UNIQD_OK;
}

static const struct backend_ops cpu_ops = {.close = cpu_close,
                                           .alloc = cpu_alloc,
                                           .reserve = cpu_reserve,
                                           .release = cpu_release,
                                           .copy = cpu_copy,
                                           .run = cpu_run,
                                           .run_segments = cpu_run_segments,
                                           .pass = cpu_pass,
                                           .key_pass = cpu_key_pass,
                                           .count_workspace = cpu_count_workspace,
                                           .sort = cpu_sort,
                                           .hash_pass = cpu_hash_pass};

#ifdef __x86_64__
/* Clang's __builtin_cpu_supports() does not know it. */
static bool has_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}
#endif

const struct isa *find_isa(enum cpu_isa wanted) {
    const bool any = wanted == CPU_BEST;
#ifdef __x86_64__
    __builtin_cpu_init();
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                          __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("fma") &&
                          has_f16c();
    const bool has_avx512 =
        has_avx2 && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi2") &&
        __builtin_cpu_supports("avx512vpopcntdq");
    if (has_avx512 && (any || wanted == CPU_AVX512)) return &isa_avx512;
    if (has_avx2 && (any || wanted == CPU_AVX2)) return &isa_avx2;
#endif
    return any || wanted == CPU_PORTABLE ? &isa_portable : NULL;
}

unsigned cpu_usable_cores(void) {
    cpu_set_t cores[CPU_MAX_THREADS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cores, cores)) return 1;
    return (unsigned)CPU_COUNT_S(sizeof cores, cores);
}

static struct backend describe(const struct isa *isa, unsigned threads) {
    struct backend backend = {.ops = &cpu_ops,
                              .runs_programs = true,
                              .writes_aux = true,
                              .streams = STREAMS,
                              .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(),
                              .slice_bytes = (uint64_t)threads * SLICE_BYTES_PER_THREAD};
    snprintf(backend.name, sizeof backend.name, "%u thread%s, %s", threads, threads == 1 ? "" : "s",
             isa->name);
    return backend;
}

uniqd_status cpu_open(struct cpu_options options, struct backend **out, uniqd_error *err) {
    const struct isa *isa = find_isa(options.isa);
    if (!isa)
        return error_set(err, UNIQD_E_UNAVAILABLE, "this CPU lacks %s",
                         options.isa == CPU_AVX2 ? "AVX2" : "AVX-512 with VBMI2");
    const unsigned threads = options.threads ? options.threads : cpu_usable_cores();
    if (threads > CPU_MAX_THREADS)
        return error_set(err, UNIQD_E_LIMIT, "%u CPU threads are past the limit of %d", threads,
                         CPU_MAX_THREADS);

    struct cpu *cpu = malloc(sizeof *cpu);
    struct pool *pool = cpu ? pool_new(threads) : NULL;
    if (!pool) {
        free(cpu);
        return error_set(err, UNIQD_E_NOMEM, "no host memory for the CPU back end");
    }
    cpu->backend = describe(isa, threads);
    /* No step of a job that takes several is shorter than half a slice. */
    cpu->engine = (struct engine){
        isa, pool, .uncached_bytes = MIN(cpu->backend.slice_bytes / 2, CACHED_BYTES)};
    *out = &cpu->backend;
    return UNIQD_OK;
}
