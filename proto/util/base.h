/* Units, small macros and the clock, for every part of the project. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */
#include <time.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t divide_up(uint64_t n, uint64_t by) { return n / by + (n % by != 0); }

static inline uint64_t round_up(uint64_t n, uint64_t step) { return divide_up(n, step) * step; }

/* The length of each of the fewest even parts of a whole, so that none is a sliver: a multiple of
 * the quantum, and otherwise no more than the longest. */
static inline uint64_t even_length(uint64_t whole, uint64_t longest, uint64_t quantum) {
    const uint64_t parts = divide_up(whole, MAX(longest / quantum, 1) * quantum);
    return round_up(divide_up(whole, MAX(parts, 1)), quantum);
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* 0 once it has passed. The clock is read once, which MIN(now_us(), ...) would not do. */
static inline uint64_t us_until(uint64_t deadline) {
    const uint64_t now = now_us();
    return deadline - MIN(now, deadline);
}

#define NO_DEADLINE UINT64_MAX

/* The now_us() at which a timeout runs out. A timeout of 0 never does. */
static inline uint64_t deadline_after(uint64_t timeout_us) {
    uint64_t deadline;
    const int never = !timeout_us || __builtin_add_overflow(now_us(), timeout_us, &deadline);
    return never ? NO_DEADLINE : deadline;
}
