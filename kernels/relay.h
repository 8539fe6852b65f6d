/* Passes a gather's count from each staged step to the next, so that they can run side by side:
 * one copies in while another's kernel runs and a third copies out. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct relay {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    uint64_t reached, count; /* the elements before this one, and how many of them are kept */
    bool has_failed;
};

#define RELAY_START                                                                                \
    ((struct relay){.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER})

/* Every step must call this, once it has read its input. It waits for those before it, and gives
 * their count; or false if any so far has failed. */
bool relay_pass(struct relay *relay, uint64_t start, uint64_t length, uint64_t count, bool failed,
                uint64_t *count_before);
