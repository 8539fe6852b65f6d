/* Waiting for another thread to change a word: briefly without the kernel, or asleep. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/util/base.h"

/* About what it costs the workers to sleep and be woken, so a wasted spin at most doubles that. */
enum { SPIN_US = 100 };

static inline void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Gives whether the word has come to hold something other than the value. */
static inline bool spin_while(const atomic_uint *word, unsigned value) {
    if (atomic_load(word) != value) return true;
    for (const uint64_t deadline = now_us() + SPIN_US; now_us() < deadline; spin_pause())
        if (atomic_load(word) != value) return true;
    return false;
}

/* May also return for no reason. */
static inline void sleep_while(atomic_uint *word, unsigned value) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

static inline void wake_sleepers(atomic_uint *word, unsigned most) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, most);
}
