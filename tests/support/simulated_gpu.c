/* A GPU simulated on the CPU, so that staging, launching and faults are tested without one.
 *
 * Its addresses are scrambled, so the daemon crashes if it touches "device" memory itself, and the
 * simulation aborts if it is handed memory that is not its own.
 *   UNIQD_SIMULATED_DELAY_US   how long every slice takes
 *   UNIQD_SIMULATED_FAULT_AT   which slice, counting from 1, is a sticky fault
 *   UNIQD_SIMULATED_COMPILE_US how long every compile takes
 *   UNIQD_SIMULATED_COMPILE_FAILS 1 for a compiler that loads, and then fails
 *   UNIQD_SIMULATED_NO_NVRTC   1 for a machine that cannot compile
 *   UNIQD_SIMULATED_MEMORY_MIB each GPU's memory
 *   UNIQD_SIMULATED_TAKEN      a file that says, at any time, how many MiB other programs hold
 *   UNIQD_SIMULATED_BUSY       a file with the share of the time that they take, in percent
 *   UNIQD_SIMULATED_PAUSED     a file; no slice ends while it holds a number other than 0
 *   UNIQD_SIMULATED_MPS        1 under MPS
 *   UNIQD_SIMULATED_INTEGRATED 1 for a GPU whose memory is the machine's
 *   UNIQD_SIMULATED_OPEN_US    how long it takes to make a context
 *   UNIQD_SIMULATED_PIN_US     how long every pinning takes
 *   UNIQD_SIMULATED_SORT_US    how long every sort takes
 *   UNIQD_SIMULATED_DRIVER     a file without which there is no driver
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/backend/gpu.h"
#include "kernels/cpu/cpu.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/support/simulated_ipc.h"
#include "tests/support/simulated_kernels.h"
#include "tests/support/simulated_number.h"

enum { GPU_COUNT = 2, STREAMS = 8, TAG_SHIFT = 56 };

struct simulated_launch {
    struct simulated_gpu *sim;
    pthread_t thread;
    struct slice slice;
    struct summary summary;
    uniqd_status status;
    uniqd_error error;
    atomic_bool succeeded;
};

struct simulated_gpu {
    struct backend backend;
    struct backend *cpu;
    struct address_space memory;
    uintptr_t tag;
    _Atomic uint64_t allocated;
    atomic_uint pins, imports;
    struct simulated_launch launches[STREAMS];
};

static atomic_ulong slices_run;
static atomic_bool broken;

static struct simulated_gpu *sim_of(struct backend *backend) {
    return (struct simulated_gpu *)backend;
}

static uniqd_status fault(uniqd_error *err) {
    return error_set(err, UNIQD_E_DEVICE, "the GPU failed: a simulated fault");
}

static void *retagged(const void *address, uintptr_t tag) {
    const uintptr_t plain = (uintptr_t)address & ((UINT64_C(1) << TAG_SHIFT) - 1);
    return (void *)(plain | tag << TAG_SHIFT); // NOLINT(performance-no-int-to-ptr)
}

static void *own_memory(const struct simulated_gpu *sim, const void *address) {
    if (address && (uintptr_t)address >> TAG_SHIFT != sim->tag) abort();
    return retagged(address, 0);
}

static void *to_host(const struct address_space *memory, const void *address) {
    return own_memory(CONTAINER_OF(memory, struct simulated_gpu, memory), address);
}

static uint64_t taken_by_others(void) { return simulated_number("UNIQD_SIMULATED_TAKEN") * MIB; }

static uniqd_status free_bytes(struct backend *backend, uint64_t *out, uniqd_error *err) {
    const uint64_t used = sim_of(backend)->allocated + taken_by_others();
    *out = backend->memory_bytes - MIN(used, backend->memory_bytes);
    return UNIQD_OK;
}

static uint64_t kept_bytes(struct backend *backend) { return 0; }

static uniqd_status alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (broken) return fault(err);
    uint64_t unused;
    TRY(free_bytes(backend, &unused, err));
    if (bytes > unused) return error_set(err, UNIQD_E_NOMEM, "the simulated GPU is out of memory");
    TRY(sim->cpu->ops->alloc(sim->cpu, bytes, out, err));
    sim->allocated += bytes;
    *out = retagged(*out, sim->tag);
    return UNIQD_OK;
}

/* Scratch that is read before it is written then shows. */
static uniqd_status reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    TRY(alloc(backend, bytes, out, err));
    memset(retagged(*out, 0), 0xa5, bytes);
    return UNIQD_OK;
}

static void release(struct backend *backend, void *memory, uint64_t bytes) {
    struct simulated_gpu *sim = sim_of(backend);
    sim->cpu->ops->release(sim->cpu, own_memory(sim, memory), bytes);
    sim->allocated -= bytes;
}

static uniqd_status copy_plain(void *to, const void *from, uint64_t bytes, uniqd_error *err) {
    if (broken) return fault(err);
    memcpy(to, from, bytes);
    return UNIQD_OK;
}

static void *own_or_host_memory(const struct simulated_gpu *sim, const void *address) {
    return (uintptr_t)address >> TAG_SHIFT ? own_memory(sim, address) : retagged(address, 0);
}

/* As on real GPUs, it cannot reach another's memory. */
static uniqd_status copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err) {
    const struct simulated_gpu *sim = sim_of(backend);
    return copy_plain(own_or_host_memory(sim, to), own_or_host_memory(sim, from), bytes, err);
}

static uniqd_status copy_peer(struct backend *backend, void *to, struct backend *peer,
                              const void *from, uint64_t bytes, uniqd_error *err) {
    return copy_plain(own_memory(sim_of(backend), to), own_memory(sim_of(peer), from), bytes, err);
}

static uniqd_status start_slice(uniqd_error *err) {
    const unsigned long delay_us = simulated_setting("UNIQD_SIMULATED_DELAY_US");
    if (delay_us) usleep((useconds_t)delay_us);
    while (simulated_number("UNIQD_SIMULATED_PAUSED")) usleep(1000);
    if (++slices_run == simulated_setting("UNIQD_SIMULATED_FAULT_AT")) broken = true;
    return broken ? fault(err) : UNIQD_OK;
}

static uniqd_status run(struct backend *backend, unsigned stream, const struct slice *slice,
                        struct summary *out, uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (!slice->a) broken = true;
    TRY(start_slice(err));
    const struct slice plain = slice_on_host(&sim->memory, *slice);
    return sim->cpu->ops->run(sim->cpu, stream, &plain, out, err);
}

static uniqd_status run_segments(struct backend *backend, unsigned stream,
                                 const struct slice *slice, const struct segment_table *table,
                                 uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    TRY(start_slice(err));
    segments_on_host(&sim->memory, sim->cpu, *slice, *table);
    return UNIQD_OK;
}

static uniqd_status run_pass(struct backend *backend, unsigned stream, const struct pass *pass,
                             struct outcome *out, uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (broken) return fault(err);
    const struct pass plain = pass_on_host(&sim->memory, *pass);
    return sim->cpu->ops->pass(sim->cpu, stream, &plain, out, err);
}

static uniqd_status run_key_pass(struct backend *backend, unsigned stream,
                                 const struct key_pass *pass, uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (broken) return fault(err);
    const struct key_pass plain = key_pass_on_host(&sim->memory, *pass);
    return sim->cpu->ops->key_pass(sim->cpu, stream, &plain, err);
}

static uniqd_status run_hash_pass(struct backend *backend, unsigned stream,
                                  const struct hash_pass *pass, uint64_t *total, uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (broken) return fault(err);
    hash_on_host(&sim->memory, sim->cpu, *pass);
    if (total) *total = *(const uint64_t *)sim->memory.to_host(&sim->memory, pass->total);
    return UNIQD_OK;
}

static uint64_t count_workspace(struct backend *backend, const struct key_pass *pass) {
    struct backend *cpu = sim_of(backend)->cpu;
    return cpu->ops->count_workspace(cpu, pass);
}

static uniqd_status run_sort(struct backend *backend, unsigned stream, struct sort *sort,
                             uniqd_error *err) {
    struct simulated_gpu *sim = sim_of(backend);
    if (broken) return fault(err);
    if (!sort->workspace) return sim->cpu->ops->sort(sim->cpu, stream, sort, err);
    usleep((useconds_t)simulated_setting("UNIQD_SIMULATED_SORT_US"));
    sort->current = sort_on_host(&sim->memory, sim->cpu, *sort);
    return UNIQD_OK;
}

static void *run_launched(void *argument) {
    struct simulated_launch *launch = argument;
    launch->status =
        run(&launch->sim->backend, 0, &launch->slice, &launch->summary, &launch->error);
    launch->succeeded = launch->status == UNIQD_OK;
    return NULL;
}

static uniqd_status launch_slice(struct backend *backend, unsigned stream,
                                 const struct slice *slice, uniqd_error *err) {
    struct simulated_launch *launch = &sim_of(backend)->launches[stream];
    *launch = (struct simulated_launch){.sim = sim_of(backend), .slice = *slice};
    if (pthread_create(&launch->thread, NULL, run_launched, launch) == 0) return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "the simulated GPU cannot start a thread");
}

static uniqd_status wait_for(struct backend *backend, unsigned stream, struct summary *out,
                             uniqd_error *err) {
    struct simulated_launch *launch = &sim_of(backend)->launches[stream];
    pthread_join(launch->thread, NULL);
    *out = launch->summary;
    if (err) *err = launch->error;
    return launch->status;
}

/* As on a GPU, polling never learns of a fault. */
static bool poll_stream(struct backend *backend, unsigned stream, struct summary *out) {
    return sim_of(backend)->launches[stream].succeeded &&
           wait_for(backend, stream, out, NULL) == UNIQD_OK;
}

static bool pin(struct backend *backend, void *memory, uint64_t bytes) {
    usleep((useconds_t)simulated_setting("UNIQD_SIMULATED_PIN_US"));
    sim_of(backend)->pins++;
    return true;
}

static void unpin(struct backend *backend, void *memory) { sim_of(backend)->pins--; }

static struct simulated_import {
    uint64_t inode, bytes;
    void *data;
    unsigned count;
} mappings[256];
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

static void *map_exported(const struct simulated_handle *handle) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->pid, handle->memfd);
    struct stat facts;
    if (stat(path, &facts) != 0 || facts.st_ino != handle->inode) return MAP_FAILED;
    const int memfd = open(path, O_RDWR | O_CLOEXEC);
    if (memfd < 0) return MAP_FAILED;
    void *data = mmap(NULL, handle->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    close(memfd);
    return data;
}

/* NULL if the handle names nothing. */
static struct simulated_import *mapping_for(const struct simulated_handle *handle) {
    struct simulated_import *unused = NULL;
    for (struct simulated_import *each = mappings; each < mappings + COUNT_OF(mappings); each++) {
        if (!each->count) unused = each;
        else if (each->inode == handle->inode) return each;
    }
    void *data = unused ? map_exported(handle) : MAP_FAILED;
    if (data == MAP_FAILED) return NULL;
    *unused = (struct simulated_import){handle->inode, handle->bytes, data, 0};
    return unused;
}

static uniqd_status import(struct backend *backend, const uint8_t handle[IPC_HANDLE_BYTES],
                           void **out, uint64_t *bytes, uniqd_error *err) {
    struct simulated_handle named;
    memcpy(&named, handle, sizeof named);
    pthread_mutex_lock(&mappings_lock);
    struct simulated_import *mapping = mapping_for(&named);
    if (mapping) {
        mapping->count++;
        sim_of(backend)->imports++;
        *out = retagged(mapping->data, sim_of(backend)->tag);
        *bytes = mapping->bytes;
    }
    pthread_mutex_unlock(&mappings_lock);
    return mapping ? UNIQD_OK : error_set(err, UNIQD_E_DEVICE, "the handle names no memory");
}

static void unimport(struct backend *backend, void *memory) {
    void *data = own_memory(sim_of(backend), memory);
    pthread_mutex_lock(&mappings_lock);
    struct simulated_import *mapping = mappings;
    while (!mapping->count || mapping->data != data)
        if (++mapping == mappings + COUNT_OF(mappings)) abort();
    if (--mapping->count == 0) munmap(data, mapping->bytes);
    sim_of(backend)->imports--;
    pthread_mutex_unlock(&mappings_lock);
}

static bool launch_is_late(struct backend *backend, uint64_t late_us) {
    return simulated_number("UNIQD_SIMULATED_BUSY") && !simulated_setting("UNIQD_SIMULATED_MPS");
}

static bool is_broken(struct backend *backend) { return broken; }

static void close_gpu(struct backend *backend) {
    struct simulated_gpu *sim = sim_of(backend);
    if (sim->allocated || sim->pins || sim->imports) abort(); /* they would end with the context */
    sim->cpu->ops->close(sim->cpu);
    free(sim);
}

static const struct backend_ops ops = {.close = close_gpu,
                                       .alloc = alloc,
                                       .reserve = reserve,
                                       .release = release,
                                       .copy = copy,
                                       .copy_peer = copy_peer,
                                       .run = run,
                                       .run_segments = run_segments,
                                       .pass = run_pass,
                                       .key_pass = run_key_pass,
                                       .hash_pass = run_hash_pass,
                                       .count_workspace = count_workspace,
                                       .sort = run_sort,
                                       .prepare = simulated_prepare,
                                       .forget = simulated_forget,
                                       .kept_bytes = kept_bytes,
                                       .free_bytes = free_bytes,
                                       .launch = launch_slice,
                                       .poll = poll_stream,
                                       .wait = wait_for,
                                       .pin = pin,
                                       .unpin = unpin,
                                       .import = import,
                                       .unimport = unimport,
                                       .launch_is_late = launch_is_late,
                                       .is_broken = is_broken};

bool gpu_driver_is_loaded(void) {
    const char *driver = getenv("UNIQD_SIMULATED_DRIVER");
    return !driver || access(driver, F_OK) == 0;
}

uniqd_status gpu_list(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err) {
    static bool has_failed; /* as with CUDA, for good */
    has_failed |= !gpu_driver_is_loaded();
    if (has_failed)
        return error_set(err, UNIQD_E_UNAVAILABLE, "the simulated driver is not loaded");
    for (unsigned i = 0; i < GPU_COUNT; i++) {
        out[i] =
            (struct gpu_identity){.ordinal = (int)i,
                                  .number = i,
                                  .is_integrated = simulated_setting("UNIQD_SIMULATED_INTEGRATED"),
                                  .is_under_mps = simulated_setting("UNIQD_SIMULATED_MPS")};
        snprintf(out[i].uuid, sizeof out[i].uuid, "GPU-simulated-%u", i);
    }
    *count = GPU_COUNT;
    return UNIQD_OK;
}

uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err) {
    static uintptr_t last_tag;
    const uint64_t memory_mib = simulated_setting("UNIQD_SIMULATED_MEMORY_MIB");
    const uint64_t memory_bytes = memory_mib ? memory_mib * MIB : 32 * GIB;
    usleep((useconds_t)simulated_setting("UNIQD_SIMULATED_OPEN_US"));
    if (taken_by_others() >= memory_bytes)
        return error_set(err, UNIQD_E_NOMEM, "the simulated GPU has no memory for a context");
    struct backend *cpu;
    TRY(cpu_open((struct cpu_options){.threads = 1}, &cpu, err));
    struct simulated_gpu *sim = calloc(1, sizeof *sim);
    if (!sim) abort();
    sim->cpu = cpu;
    sim->memory.to_host = to_host;
    sim->tag = 1 + last_tag++ % UINT8_MAX;
    sim->backend = (struct backend){.ops = &ops,
                                    .is_gpu = true,
                                    .gpu = gpu->number,
                                    .name = "Simulated GPU",
                                    .uuid = {SIMULATED_UUID_PREFIX, (uint8_t)gpu->number},
                                    .runs_programs = !simulated_setting("UNIQD_SIMULATED_NO_NVRTC"),
                                    .streams = STREAMS,
                                    .memory_bytes = memory_bytes,
                                    .slice_bytes = 16 * MIB};
    *out = &sim->backend;
    return UNIQD_OK;
}
