/* The same calls on device_vectors, made with uniqd.hpp and with Thrust. */
#pragma once

#include <uniqd/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* tag, name, and how many arrays of i32 it reads and writes */
#define THRUST_CALLS(X)                                                                            \
    X(COUNT, "count", 1, 0)                                                                        \
    X(COUNT_IF, "count_if", 1, 0)                                                                  \
    X(FIND, "find", 1, 0)                                                                          \
    X(EQUAL, "equal", 2, 0)                                                                        \
    X(MISMATCH, "mismatch", 2, 0)                                                                  \
    X(UNIQUE_COUNT, "unique_count", 1, 0)                                                          \
    X(UNIQUE_COPY, "unique_copy", 1, 1)                                                            \
    X(BY_KEY, "unique_by_key_copy", 2, 2)                                                          \
    X(COPY_IF, "copy_if", 1, 1)                                                                    \
    X(ZIP_COUNT, "zip/unique_count", 2, 0)                                                         \
    X(ZIP_BY_KEY, "zip/unique_by_key_copy", 3, 3)

#define AS_THRUST_CALL(tag, ...) PORTED_##tag,
enum thrust_call { THRUST_CALLS(AS_THRUST_CALL) };

/* Searches find nothing, so every call reads all of its input. */
struct thrust_step {
    enum thrust_call call;
    uint64_t length;
    bool is_ours;
    uint64_t answer; /* of the latest call: a count, an index, or 1 for equal */
};

/* Gives uniqd.hpp its client. */
uniqd_status thrust_connect(const char *address, uniqd_error *err);

/* After peer_gpu_open(). The vectors last until the next call; a length of 0 frees them. */
uniqd_status thrust_make_vectors(uint64_t length, uint64_t seed, uniqd_error *err);

/* Makes the call of a struct thrust_step, in the caller's stream. */
uniqd_status thrust_step_run(void *step, uniqd_error *err);

/* Makes both calls once, and says whether they agree in their answers and outputs. */
uniqd_status thrust_steps_agree(struct thrust_step *ours, struct thrust_step *theirs, bool *agree,
                                uniqd_error *err);

#ifdef __cplusplus
}
#endif
