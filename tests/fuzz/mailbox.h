/* The fuzz target for mailboxes. Its input is a list of actions, by two correct ends and by a
 * client that corrupts the memory between them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An action is one of these, then three bytes for it. */
enum fuzz_action {
    ACTION_SEND,
    ACTION_TAKE,
    ACTION_SLEEP,
    ACTION_WAKE,
    ACTION_CORRUPT,
    ACTION_KINDS
};
enum { ACTION_BYTES = 4 };

struct fuzz_counts {
    unsigned entries, packets, corruptions;
};

/* Until the first corruption, frames must arrive whole and in order, and wake a sleeping reader.
 * After it, both ends must still stay inside their memory. Aborts on finding a fault. */
struct fuzz_counts fuzz_mailbox(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
