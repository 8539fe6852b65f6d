#include "kernels/cuda/compile.h"

#include <cuda_runtime_api.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cuda/launch.h"
#include "kernels/expr/program.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/library.h"

/* CMakeLists.txt writes this: HEADERS(X) has X(name, as it is included, file) for what kernels
 * include. */
#include "kernel_headers.h"

#define EMBED(name, included, path)                                                                \
    extern const char name##_text[] __attribute__((visibility("hidden")));                         \
    __asm__(".pushsection .rodata\n" #name "_text: .incbin \"" path "\"\n.byte 0\n.popsection");
HEADERS(EMBED)

#define AS_PATH(name, included, path) included,
#define AS_TEXT(name, included, path) name##_text,
static const char *const header_paths[] = {HEADERS(AS_PATH) "math.h", "stdbool.h", "stddef.h",
                                           "string.h", "stdint.h"};
static const char *const header_texts[] = {
    HEADERS(AS_TEXT) "#define INFINITY __int_as_float(0x7f800000)\n", "", "", "",
    "#pragma once\n"
    "#define UINT32_MAX 0xffffffffU\n#define UINT64_MAX 0xffffffffffffffffUL\n"
    "using int8_t = signed char; using uint8_t = unsigned char;\n"
    "using int16_t = short; using uint16_t = unsigned short;\n"
    "using int32_t = int; using uint32_t = unsigned;\n"
    "using int64_t = long; using uint64_t = unsigned long; using uintptr_t = unsigned long;\n"};

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetErrorString)     \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)      \
    X(nvrtcVersion)
// clang-format on

#define AS_POINTER(name) __typeof__(name) *(name);
static struct {
    NVRTC_FUNCTIONS(AS_POINTER)
    bool is_loaded;
    char name[32];
} nvrtc;

#define AS_CALL(name) {#name, &nvrtc.name},
static const struct library_call calls[] = {NVRTC_FUNCTIONS(AS_CALL)};

/* NVRTC opens its builtins by their bare name, which the loader knows once they are loaded. */
static bool load_from_toolkit(void) {
    char path[sizeof TOOLKIT_LIBRARY_DIR + 64];
    int major, minor;
    (void)snprintf(path, sizeof path, TOOLKIT_LIBRARY_DIR "/%s", nvrtc.name);
    if (!library_load(path, calls, COUNT_OF(calls), NULL) ||
        nvrtc.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS)
        return false;
    (void)snprintf(path, sizeof path, TOOLKIT_LIBRARY_DIR "/libnvrtc-builtins.so.%d.%d", major,
                   minor);
    return library_load(path, NULL, 0, NULL);
}

/* It is opened by hand because it is large, and uniqd also runs without it. */
static void load_once(void) {
    (void)snprintf(nvrtc.name, sizeof nvrtc.name, "libnvrtc.so.%d", CUDART_VERSION / 1000);
    nvrtc.is_loaded = library_load(nvrtc.name, calls, COUNT_OF(calls), NULL) || load_from_toolkit();
}

uniqd_status compiler_load(uniqd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (nvrtc.is_loaded) return UNIQD_OK;
    return error_set(err, UNIQD_E_UNAVAILABLE, "the daemon cannot load %s", nvrtc.name);
}

/* A kernel holds a copy of the test for each element that a thread has in hand. This many
 * instructions in all still compile within a few tenths of a second. */
enum { MAX_UNROLLED_INSTRUCTIONS = 1024 };

static unsigned copies_allowed(struct program_facts facts) {
    return MAX(MAX_UNROLLED_INSTRUCTIONS / MAX(facts.instruction_count, 1), 1);
}

static unsigned vector_width(const struct program_use *use, struct program_facts facts) {
    const unsigned size = facts.a_size;
    if (!use->packed || use->alignment != size || size >= VECTOR_BYTES ||
        (facts.b_size && facts.b_size != size))
        return 0;
    /* A scan has the test twice, for whole tiles and for the last. */
    return use->compacts || 2 * ROWS * VECTOR_BYTES / size <= copies_allowed(facts) ? size : 0;
}

char *kernel_source(const struct program_use *use, unsigned *span) {
    const struct program_facts facts = program_facts(use->program);
    const unsigned width = vector_width(use, facts);
    *span = width ? VECTOR_BYTES / width : 1;
    char *test = program_source(use->program), *source = NULL;
    if (test && asprintf(&source,
                         "#include <stdint.h>\n%s\n#define A_TYPE %d\n"
                         "constexpr int SOURCE = %d, ALIGNMENT = %u, B_TYPE = %d, EXTRAS = %u;\n"
                         "constexpr int SIZE = %u, CONSTANT_COUNT = %u, WIDTH = %u, COPIES = %u;\n"
                         "#include \"kernels/cuda/%s_program.cuh\"\n",
                         test, use->a_type, use->source, use->alignment, use->b_type, use->aux,
                         use->compacts ? facts.a_size : 0, facts.constant_count, width,
                         copies_allowed(facts), use->compacts ? "compact" : "scan") < 0)
        source = NULL;
    free(test);
    return source;
}

static uniqd_status refuse(nvrtcProgram program, nvrtcResult result, uniqd_error *err) {
    size_t size = 0;
    if (program) nvrtc.nvrtcGetProgramLogSize(program, &size);
    char *log = size ? calloc(1, size) : NULL;
    if (log) nvrtc.nvrtcGetProgramLog(program, log);
    error_format(err, "NVRTC failed with %s: %.*s", nvrtc.nvrtcGetErrorString(result),
                 log ? (int)strcspn(log, "\n") : 0, log ? log : "");
    free(log);
    return result == NVRTC_ERROR_OUT_OF_MEMORY ? UNIQD_E_NOMEM : UNIQD_E_SYSTEM;
}

static nvrtcResult take_cubin(nvrtcProgram program, struct cubin *cubin) {
    const nvrtcResult result = nvrtc.nvrtcGetCUBINSize(program, &cubin->size);
    if (result != NVRTC_SUCCESS) return result;
    cubin->bytes = malloc(cubin->size);
    return cubin->bytes ? nvrtc.nvrtcGetCUBIN(program, cubin->bytes) : NVRTC_ERROR_OUT_OF_MEMORY;
}

uniqd_status compile_kernel(const char *source, unsigned architecture, struct cubin *cubin,
                            uniqd_error *err) {
    *cubin = (struct cubin){0};
    TRY(compiler_load(err));
    char target[32];
    (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%u", architecture);
    const char *const options[] = {
        target,      "--std=c++17",        "--fmad=false",
        "--minimal", "--disable-warnings", "--device-as-default-execution-space"};
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc.nvrtcCreateProgram(
        &program, source, "program.cu", COUNT_OF(header_paths), header_texts, header_paths);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (result == NVRTC_SUCCESS) result = take_cubin(program, cubin);
    const uniqd_status status = result == NVRTC_SUCCESS ? UNIQD_OK : refuse(program, result, err);
    if (program) nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

uniqd_status compiler_try(unsigned architecture, uniqd_error *err) {
    struct cubin cubin;
    const uniqd_status status =
        compile_kernel("__global__ void empty() {}", architecture, &cubin, err);
    free(cubin.bytes);
    return status;
}
