/* A caller's thread may flush subnormals to zero, round another way, or trap. Code that computes
 * with floats for a job runs between these two calls, and so gives the same bits in any thread. */
#pragma once

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

struct float_mode {
    bool was_changed;
    fenv_t before;
};

/* False if it cannot tell. Reading the registers is far cheaper than fegetenv(). */
static inline bool float_mode_is_default(void) {
#if defined(__x86_64__)
    enum { SSE_FLAGS = 0x3f, SSE_DEFAULT = 0x1f80, X87_DEFAULT = 0x37f };
    uint16_t x87; /* for long doubles, and the rounding of strtod() */
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (__builtin_ia32_stmxcsr() & ~SSE_FLAGS) == SSE_DEFAULT && x87 == X87_DEFAULT;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return !control;
#else
    return false;
#endif
}

static inline void float_mode_enter(struct float_mode *mode) {
    mode->was_changed = !float_mode_is_default();
    if (!mode->was_changed) return;
    fegetenv(&mode->before);
    fesetenv(FE_DFL_ENV);
}

static inline void float_mode_leave(const struct float_mode *mode) {
    if (mode->was_changed) fesetenv(&mode->before);
}
