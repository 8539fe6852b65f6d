/* The CPU back end: vector instructions chosen at run time, on a pool of threads. */
#pragma once

#include "kernels/backend/backend.h"

/* About a millisecond from memory, beside which forking and joining cost little. */
enum { SLICE_BYTES_PER_THREAD = 16 << 20 };

enum cpu_isa { CPU_BEST, CPU_PORTABLE, CPU_AVX2, CPU_AVX512 };

/* NULL if this machine lacks it. */
const struct isa *find_isa(enum cpu_isa wanted);

enum { CPU_MAX_THREADS = 4096 };

/* The cores in the affinity mask. */
unsigned cpu_usable_cores(void);

struct pool *cpu_pool(struct backend *cpu);

struct cpu_options {
    unsigned threads; /* 0: one for each core that this process may use */
    enum cpu_isa isa; /* one that the machine lacks is UNIQD_E_UNAVAILABLE */
};

/* Its run() ignores the stream, takes addresses of any alignment, touches no byte outside the
 * slice, and may be called from any number of threads at once. The caller works too; the pool's
 * threads start with the first large slice and block all signals. A forked child must abandon an
 * inherited back end, unclosed, and open its own. */
uniqd_status cpu_open(struct cpu_options options, struct backend **out, uniqd_error *err);

/* Whether reserve() gives so many bytes as a new mapping, which reads as zeros and costs nothing
 * until it is touched. */
bool cpu_reserves_zeros(uint64_t bytes);

/* While set, a large slice leaves a core or two free. A thread that wakes to find none free can
 * wait for milliseconds. */
void cpu_leave_cores_free(struct backend *cpu, bool is_wanted);

/* For bytes that a GPU reads next, which it does several times slower from the cores' caches. */
void cpu_copy_uncached(struct backend *cpu, void *to, const void *from, uint64_t bytes);

/* In place of a GPU's merges; see ties.h. */
void cpu_settle_ties(struct backend *cpu, const struct hash_pass *pass, const struct sort *sort);
