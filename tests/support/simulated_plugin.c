/* The plug-in simulated on the CPU and the fake driver, so that the stream place is tested without
 * a GPU. Load it before libuniqd looks for its own.
 *
 * Its work goes into the fake's streams, which can capture it. It aborts if an enqueued job reads
 * device memory back, or if a job keeps some scratch. Each job reads these afresh:
 *   UNIQD_SIMULATED_SLICE_BYTES the size of a slice
 *   UNIQD_SIMULATED_NO_NVRTC    1 for a machine that cannot compile
 *   UNIQD_SIMULATED_OLD_DRIVER  1 for a driver that the plug-in cannot run on
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/backend/plugin.h"
#include "kernels/cpu/cpu.h"
#include "kernels/expr/program.h"
#include "kernels/passes/finish.h"
#include "proto/util/error.h"
#include "tests/support/fake_cuda/fake.h"
#include "tests/support/simulated_kernels.h"

enum { VECTOR_BYTES = 16, SCRATCH_ALIGNMENT = 256 };

/* In device memory. */
struct job_totals {
    struct outcome total;
    struct summary of_last_slice;
    struct outcome of_last_pass;
};

struct simulated_job {
    struct backend backend;
    struct borrowed_stream borrowed;
    struct job_totals *totals;
    uint64_t scratch_bytes;
    int capture_mode; /* the thread's own */
};

/* A kernel's parameters, which outlive the job and its program. */
struct kernel_parameters {
    struct job_totals *totals;
    union {
        struct slice slice;
        struct pass pass;
        struct key_pass key_pass;
        struct hash_pass hash_pass;
        struct sort sort;
        struct epilogue epilogue;
    };
    struct segment_table table;
    struct result_writer result;
    struct slice_columns columns;
    struct program_use use;
    struct program program; /* the rest of its block follows */
};

static struct backend *cpu;

__attribute__((constructor)) static void open_cpu(void) {
    if (cpu_open((struct cpu_options){.threads = 1}, &cpu, NULL) != UNIQD_OK) abort();
}

static void must(int result) {
    if (result) abort();
}

/* As on a GPU, any other address faults once it is used, which an empty array's is not. */
static void *to_host(const struct address_space *space, const void *address) {
    void *contents = fake_contents(address);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return contents || !address ? contents : (void *)((uintptr_t)address | UINT64_C(1) << 55);
}

static const struct address_space device = {to_host};

static struct simulated_job *job_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct simulated_job, backend);
}

/* Kernels */

static struct job_totals *totals_of(const struct kernel_parameters *given) {
    return to_host(&device, given->totals);
}

static void start_kernel(void *parameters) { totals_of(parameters)->total = no_outcome(); }

static struct slice slice_of(struct kernel_parameters *given) {
    if (given->slice.predicate.program) {
        program_link(&given->program);
        given->slice.predicate.program = &given->program;
        given->slice.predicate.kernel = &given->use;
    }
    return given->slice;
}

static void segments_kernel(void *parameters) {
    struct kernel_parameters *given = parameters;
    segments_on_host(&device, cpu, slice_of(given), given->table);
}

static void slice_kernel(void *parameters) {
    struct kernel_parameters *given = parameters;
    struct slice slice = slice_of(given);
    if (!slice.columns) slice = slice_on_host(&device, slice);
    slice.result = NULL;
    struct job_totals *totals = totals_of(given);
    if (slice.columns) columns_on_host(&device, cpu, slice, given->columns, &totals->of_last_slice);
    else must(cpu->ops->run(cpu, 0, &slice, &totals->of_last_slice, NULL));
    outcome_add_summary(&totals->total, &totals->of_last_slice, slice.sink, slice.start);
    const struct result_writer result = result_on_host(&device, given->result);
    if (given->slice.result) outcome_write_result(&totals->total, &result);
}

static void pass_kernel(void *parameters) {
    const struct kernel_parameters *given = parameters;
    const struct pass pass = pass_on_host(&device, given->pass);
    struct job_totals *totals = totals_of(given);
    must(cpu->ops->pass(cpu, 0, &pass, &totals->of_last_pass, NULL));
}

static void key_pass_kernel(void *parameters) {
    const struct kernel_parameters *given = parameters;
    const struct key_pass pass = key_pass_on_host(&device, given->key_pass);
    must(cpu->ops->key_pass(cpu, 0, &pass, NULL));
}

static void hash_pass_kernel(void *parameters) {
    hash_on_host(&device, cpu, ((const struct kernel_parameters *)parameters)->hash_pass);
}

static void sort_kernel(void *parameters) {
    sort_on_host(&device, cpu, ((const struct kernel_parameters *)parameters)->sort);
}

static void finish_kernel(void *parameters) {
    const struct kernel_parameters *given = parameters;
    const struct epilogue epilogue = epilogue_on_host(&device, given->epilogue);
    const struct outcome final = final_outcome(
        &epilogue, epilogue.arrays ? report_arrays(&epilogue, 0, 1) : totals_of(given)->total);
    write_final_result(&epilogue, &final);
    pad_outputs(&epilogue, final.count, 0, 1);
}

static uniqd_status launch(struct backend *backend, void (*kernel)(void *),
                           struct kernel_parameters *parameters, size_t more_bytes) {
    parameters->totals = job_of(backend)->totals;
    must(fake_launch(job_of(backend)->borrowed.stream, kernel, parameters,
                     sizeof *parameters + more_bytes));
    return UNIQD_OK;
}

/* Memory */

static uniqd_status reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    struct simulated_job *job = job_of(backend);
    const uniqd_allocator *allocator = job->borrowed.allocator;
    const size_t whole = round_up(bytes, VECTOR_BYTES);
    void *memory = NULL;
    if (allocator) memory = allocator->allocate(allocator->context, whole, job->borrowed.stream);
    else cuMemAllocAsync(&memory, whole, job->borrowed.stream);
    if (!memory) return error_set(err, UNIQD_E_NOMEM, "the simulated GPU is out of memory");
    if ((uintptr_t)memory % SCRATCH_ALIGNMENT) abort();
    job->scratch_bytes += bytes;
    *out = memory;
    return UNIQD_OK;
}

static uniqd_status alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    TRY(reserve(backend, bytes, out, err));
    must(cuMemsetD8Async(*out, 0, bytes, job_of(backend)->borrowed.stream));
    return UNIQD_OK;
}

static void release(struct backend *backend, void *memory, uint64_t bytes) {
    struct simulated_job *job = job_of(backend);
    const uniqd_allocator *allocator = job->borrowed.allocator;
    job->scratch_bytes -= bytes;
    if (!allocator) must(cuMemFreeAsync(memory, job->borrowed.stream));
    else
        allocator->release(allocator->context, memory, round_up(bytes, VECTOR_BYTES),
                           job->borrowed.stream);
}

static uniqd_status copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err) {
    if (backend->enqueues && !(fake_contents(to) && fake_contents(from))) abort();
    must(cuMemcpyAsync(to, from, bytes, job_of(backend)->borrowed.stream));
    return UNIQD_OK;
}

static uniqd_status upload(struct backend *backend, void *to, const void *from, uint64_t bytes,
                           uniqd_error *err) {
    must(cuMemcpyAsync(to, from, bytes, job_of(backend)->borrowed.stream));
    return UNIQD_OK;
}

/* Slices and passes */

/* The table is NULL unless the slice has segments. */
static void launch_slice(struct backend *backend, unsigned stream, const struct slice *slice,
                         const struct segment_table *table) {
    const struct program *program = slice->predicate.program;
    const size_t rest = program ? program->facts.memory_bytes - sizeof *program : 0;
    struct kernel_parameters *parameters = calloc(1, sizeof *parameters + rest);
    if (!parameters || stream) abort();
    parameters->slice = *slice;
    if (slice->columns) parameters->columns = columns_of(slice);
    if (table) parameters->table = *table;
    if (slice->result) parameters->result = *slice->result;
    if (program) {
        parameters->use = *(const struct program_use *)slice->predicate.kernel;
        parameters->program = *program;
        memcpy(parameters + 1, program + 1, rest);
    }
    launch(backend, table ? segments_kernel : slice_kernel, parameters, rest);
    free(parameters);
}

static uniqd_status run_segments(struct backend *backend, unsigned stream,
                                 const struct slice *slice, const struct segment_table *table,
                                 uniqd_error *err) {
    launch_slice(backend, stream, slice, table);
    return UNIQD_OK;
}

static uniqd_status run(struct backend *backend, unsigned stream, const struct slice *slice,
                        struct summary *out, uniqd_error *err) {
    launch_slice(backend, stream, slice, NULL);
    *out = (struct summary){.first = NO_HIT, .errors = no_errors()};
    if (backend->enqueues) return UNIQD_OK;
    return copy(backend, out, &job_of(backend)->totals->of_last_slice, sizeof *out, err);
}

static uniqd_status run_pass(struct backend *backend, unsigned stream, const struct pass *pass,
                             struct outcome *out, uniqd_error *err) {
    launch(backend, pass_kernel, &(struct kernel_parameters){.pass = *pass}, 0);
    *out = no_outcome();
    if (backend->enqueues) return UNIQD_OK;
    return copy(backend, out, &job_of(backend)->totals->of_last_pass, sizeof *out, err);
}

static uniqd_status run_key_pass(struct backend *backend, unsigned stream,
                                 const struct key_pass *pass, uniqd_error *err) {
    return launch(backend, key_pass_kernel, &(struct kernel_parameters){.key_pass = *pass}, 0);
}

static uniqd_status run_hash_pass(struct backend *backend, unsigned stream,
                                  const struct hash_pass *pass, uint64_t *total, uniqd_error *err) {
    launch(backend, hash_pass_kernel, &(struct kernel_parameters){.hash_pass = *pass}, 0);
    return total ? copy(backend, total, pass->total, sizeof *total, err) : UNIQD_OK;
}

static uint64_t count_workspace(struct backend *backend, const struct key_pass *pass) {
    return cpu->ops->count_workspace(cpu, pass);
}

static uniqd_status run_sort(struct backend *backend, unsigned stream, struct sort *sort,
                             uniqd_error *err) {
    if (!sort->workspace) return cpu->ops->sort(cpu, stream, sort, err);
    launch(backend, sort_kernel, &(struct kernel_parameters){.sort = *sort}, 0);
    sort->current = !sort->current;
    return UNIQD_OK;
}

static uniqd_status finish(struct backend *backend, const struct epilogue *epilogue,
                           uniqd_error *err) {
    if (!backend->enqueues) abort();
    return launch(backend, finish_kernel, &(struct kernel_parameters){.epilogue = *epilogue}, 0);
}

static const struct backend_ops ops = {.alloc = alloc,
                                       .reserve = reserve,
                                       .release = release,
                                       .copy = copy,
                                       .upload = upload,
                                       .run = run,
                                       .run_segments = run_segments,
                                       .pass = run_pass,
                                       .key_pass = run_key_pass,
                                       .hash_pass = run_hash_pass,
                                       .count_workspace = count_workspace,
                                       .sort = run_sort,
                                       .prepare = simulated_prepare,
                                       .forget = simulated_forget,
                                       .finish = finish};

/* Borrowing a stream */

static uniqd_status check_borrowing(const struct borrowed_stream *borrowed, uniqd_error *err) {
    uint64_t id;
    int ordinal;
    if (cuCtxGetId(NULL, &id) || id != borrowed->context_id || cuCtxGetDevice(&ordinal) ||
        ordinal != borrowed->ordinal)
        abort();
    if (simulated_setting("UNIQD_SIMULATED_OLD_DRIVER"))
        return error_set(err, UNIQD_E_UNAVAILABLE, "the simulated driver is too old");
    return UNIQD_OK;
}

static void order(void *earlier, void *later) {
    void *event;
    must(cuEventCreate(&event, EVENT_UNTIMED));
    must(cuEventRecord(event, earlier));
    must(cuStreamWaitEvent(later, event, 0));
    must(cuEventDestroy_v2(event));
}

static bool is_ready_in_time(const struct borrowed_stream *borrowed) {
    if (borrowed->enqueues) return true;
    while (cuStreamQuery(borrowed->stream) == CUDA_NOT_READY) {
        if (now_us() >= borrowed->deadline) return false;
        sched_yield();
    }
    return true;
}

static void free_job(struct simulated_job *job) {
    if (job->borrowed.is_private) must(cuStreamDestroy_v2(job->borrowed.stream));
    must(cuThreadExchangeStreamCaptureMode(&job->capture_mode));
    free(job);
}

static uniqd_status borrow(const struct borrowed_stream *stream, struct backend **out,
                           uniqd_error *err) {
    TRY(check_borrowing(stream, err));
    struct simulated_job *job = malloc(sizeof *job);
    if (!job) abort();
    const uint64_t slice_bytes = simulated_setting("UNIQD_SIMULATED_SLICE_BYTES");
    *job = (struct simulated_job){{.ops = &ops,
                                   .is_gpu = true,
                                   .gpu = (unsigned)stream->ordinal,
                                   .name = "Simulated GPU",
                                   .runs_programs = !simulated_setting("UNIQD_SIMULATED_NO_NVRTC"),
                                   .writes_aux = true,
                                   .fuses_distinct = true,
                                   .enqueues = stream->enqueues,
                                   .streams = 1,
                                   .memory_bytes = 32 * GIB,
                                   .slice_bytes = slice_bytes ? slice_bytes : 2 * GIB},
                                  *stream,
                                  .capture_mode = CAPTURE_RELAXED};
    struct borrowed_stream *borrowed = &job->borrowed;
    must(cuThreadExchangeStreamCaptureMode(&job->capture_mode));
    if (borrowed->is_private) must(cuStreamCreate(&borrowed->stream, STREAM_NON_BLOCKING));
    for (unsigned i = 0; i < borrowed->other_count; i++)
        order(borrowed->others[i], borrowed->stream);
    if (!is_ready_in_time(borrowed)) {
        free_job(job);
        return UNIQD_E_DEADLINE;
    }
    must(cuMemAllocAsync((void **)&job->totals, sizeof *job->totals, borrowed->stream));
    *out = &job->backend;
    return launch(*out, start_kernel, &(struct kernel_parameters){0}, 0);
}

static uniqd_status give_back(struct backend *backend, bool has_failed, uniqd_error *err) {
    struct simulated_job *job = job_of(backend);
    const struct borrowed_stream *borrowed = &job->borrowed;
    if (job->scratch_bytes) abort();
    must(cuMemFreeAsync(job->totals, borrowed->stream));
    if (!backend->enqueues) must(cuStreamSynchronize(borrowed->stream));
    else
        for (unsigned i = 0; i < borrowed->other_count; i++)
            order(borrowed->stream, borrowed->others[i]);
    free_job(job);
    return UNIQD_OK;
}

__attribute__((visibility("default"))) const struct plugin uniqd_plugin = {borrow, give_back};
