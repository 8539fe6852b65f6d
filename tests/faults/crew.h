/* Client processes that keep doing random chores and puts, by every way in, and check each answer.
 * Their parent must not have used nng. */
#pragma once

#include <stdatomic.h>

#include "tests/faults/faults.h"

enum { MAX_HANDS = 16, CREW_STEPS = 40000 /* more than a local payload holds */ };

struct hand {
    pid_t pid;
    enum test_way way;
    char name[16];                           /* of the array that it puts */
    _Atomic int32_t attempted, acknowledged; /* versions of that */
    _Atomic uint64_t jobs;                   /* that it has had right answers to */
};

struct crew_options {
    unsigned size;
    unsigned excused; /* the failures that a hand carries on after */
    uint64_t put_one_in, gpu_one_in;
    uint64_t reconnect_one_in; /* for every second hand; 0: never */
};

struct crew {
    struct crew_options options;
    const struct test_daemon *daemon;
    uint64_t hired;
    _Atomic uint64_t target; /* each hand rests once it has done so many jobs */
    atomic_bool is_dismissed;
    struct hand hands[MAX_HANDS];
};

/* The target starts as 0. */
struct crew *crew_start(const struct test_daemon *daemon, struct crew_options options);
/* After kill_child(). */
void crew_replace(struct crew *crew, struct hand *hand);
/* Waits until the hand's jobs reach that number. */
void hand_await(const struct hand *hand, uint64_t jobs);
/* Requires its name to hold a whole version: the last that was acknowledged, or a later one. */
void hand_expect_stored(const struct hand *hand, uniqd_client *client);
void crew_dismiss(struct crew *crew);
