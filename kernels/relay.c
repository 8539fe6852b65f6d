#include "kernels/relay.h"

bool relay_pass(struct relay *relay, uint64_t start, uint64_t length, uint64_t count, bool failed,
                uint64_t *count_before) {
    pthread_mutex_lock(&relay->lock);
    while (relay->reached != start) pthread_cond_wait(&relay->moved, &relay->lock);
    *count_before = relay->count;
    relay->reached += length;
    relay->count += count;
    failed = relay->has_failed |= failed;
    pthread_cond_broadcast(&relay->moved);
    pthread_mutex_unlock(&relay->lock);
    return !failed;
}
