/* Makes CUDA answer as it does after the machine has slept, by the linker's --wrap.
 *
 * Copies fail while the file $UNIQD_HOOK_NO_COPY exists, and fills while $UNIQD_HOOK_NO_FILL does.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { CUDA_ERROR_UNKNOWN = 999 };

typedef int copy_function(void *to, const void *from, size_t bytes, int kind, void *stream);
typedef int fill_function(void *to, int value, size_t bytes, void *stream);

copy_function real_copy __asm__("__real_cudaMemcpyAsync"), hooked_copy
    __asm__("__wrap_cudaMemcpyAsync");
fill_function real_fill __asm__("__real_cudaMemsetAsync"), hooked_fill
    __asm__("__wrap_cudaMemsetAsync");

static bool fails(const char *variable) {
    const char *path = getenv(variable);
    return path && access(path, F_OK) == 0;
}

int hooked_copy(void *to, const void *from, size_t bytes, int kind, void *stream) {
    return fails("UNIQD_HOOK_NO_COPY") ? CUDA_ERROR_UNKNOWN
                                       : real_copy(to, from, bytes, kind, stream);
}

int hooked_fill(void *to, int value, size_t bytes, void *stream) {
    return fails("UNIQD_HOOK_NO_FILL") ? CUDA_ERROR_UNKNOWN : real_fill(to, value, bytes, stream);
}
