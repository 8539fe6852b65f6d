/* A fork-join pool that any number of callers may share. Its threads start when first wanted. */
#pragma once

#include <stdint.h>

struct pool;

/* Has up to threads - 1 of its own, since a caller works too. NULL when out of memory. */
struct pool *pool_new(unsigned threads);

/* As given to pool_new(). */
unsigned pool_size(const struct pool *pool);

/* Each later pool_run() leaves that many of the pool's size unused, but the caller always works. */
void pool_hold_back(struct pool *pool, unsigned threads);

/* The same for a thread every time: from 1 up for a pool's own, and 0 for any other. */
unsigned pool_thread_number(void);

/* No pool_run() may be in progress. Accepts NULL. */
void pool_free(struct pool *pool);

/* Calls work(context) on the caller and on at most threads - 1 others, and returns when all those
 * calls have. Others join late or never, so work() must take chunks until none is left. */
void pool_run(struct pool *pool, unsigned threads, void (*work)(void *context), void *context);

/* A parallel for: calls body once for each item below count. `thread` is below threads. */
typedef void loop_body(void *context, uint64_t item, unsigned thread);
void pool_for(struct pool *pool, unsigned threads, uint64_t count, loop_body *body, void *context);
