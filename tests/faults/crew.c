#include "tests/faults/crew.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "proto/util/error.h"

enum { PATIENCE_US = 30000000 };

static uniqd_status check_stored(const struct hand *hand, uniqd_client *client) {
    const int32_t least = hand->acknowledged;
    int32_t version;
    TRY(get_version(client, hand->name, &version));
    if (version < least || version > hand->attempted)
        ck_abort_msg("%s is at version %d, after %d was acknowledged", hand->name, version, least);
    return UNIQD_OK;
}

static uniqd_status put_next(struct hand *hand, uniqd_client *client) {
    TRY(put_version(client, hand->name, ++hand->attempted, CREW_STEPS));
    hand->acknowledged = hand->attempted;
    return check_stored(hand, client);
}

static uniqd_status take_turn(const struct crew *crew, struct hand *hand, struct kit *kit,
                              struct rng *rng) {
    TRY(kit_fill(kit, test_daemon_url(crew->daemon, hand->way)));
    if (rng_one_in(rng, crew->options.put_one_in)) TRY(put_next(hand, kit->client));
    const uniqd_place on = rng_one_in(rng, crew->options.gpu_one_in) ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    TRY(do_chore(kit, random_order(kit, on, rng)));
    hand->jobs++;
    return UNIQD_OK;
}

static _Noreturn void work(const struct crew *crew, struct hand *hand, struct rng rng) {
    const uint64_t reconnect_one_in = (hand - crew->hands) % 2 ? crew->options.reconnect_one_in : 0;
    struct kit kit = kit_new(CREW_STEPS);
    while (!crew->is_dismissed) {
        if (hand->jobs >= crew->target ||
            !ALLOW(take_turn(crew, hand, &kit, &rng), crew->options.excused)) {
            usleep(2000);
        } else if (reconnect_one_in && hand->jobs < crew->target &&
                   rng_one_in(&rng, reconnect_one_in)) {
            kit_close(&kit);
            kit = kit_new(CREW_STEPS);
        }
    }
    kit_close(&kit);
    exit(EXIT_SUCCESS);
}

void crew_replace(struct crew *crew, struct hand *hand) {
    const struct rng rng = rng_for(++crew->hired);
    const pid_t child = fork_child();
    if (!child) work(crew, hand, rng);
    hand->pid = child;
}

struct crew *crew_start(const struct test_daemon *daemon, struct crew_options options) {
    ck_assert_uint_le(options.size, MAX_HANDS);
    struct crew *crew = shared_with_children(sizeof *crew);
    crew->options = options;
    crew->daemon = daemon;
    store_steps(daemon, CREW_STEPS);
    for (unsigned i = 0; i < options.size; i++) {
        struct hand *hand = &crew->hands[i];
        hand->way = i < TEST_WAYS ? (enum test_way)i : TEST_UNIX;
        snprintf(hand->name, sizeof hand->name, "hand-%u", i);
        uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
        MUST(put_next(hand, client));
        uniqd_close(client);
        crew_replace(crew, hand);
    }
    return crew;
}

void hand_await(const struct hand *hand, uint64_t jobs) {
    uint64_t seen = hand->jobs, give_up = deadline_after(PATIENCE_US);
    for (; hand->jobs < jobs; usleep(1000)) {
        if (waitpid(hand->pid, NULL, WNOHANG)) ck_abort_msg("%s has ended", hand->name);
        if (hand->jobs > seen) give_up = deadline_after(PATIENCE_US);
        seen = hand->jobs;
        if (now_us() > give_up) ck_abort_msg("%s hangs", hand->name);
    }
}

void hand_expect_stored(const struct hand *hand, uniqd_client *client) {
    ALLOW(check_stored(hand, client), 0);
}

void crew_dismiss(struct crew *crew) {
    crew->is_dismissed = true;
    for (unsigned i = 0; i < crew->options.size; i++) expect_clean_exit(crew->hands[i].pid);
    expect_all_given_back(crew->daemon);
}
