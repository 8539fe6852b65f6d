/* The throttle by itself, with made-up costs and no daemon. */
#include "daemon/util/tick.h"

#include <stdlib.h>

#include "tests/support/harness.h"

enum { REQUEST_US = 40, PER_TICK = (TICK_BUDGET_US + REQUEST_US - 1) / REQUEST_US };

static struct throttle throttle;

struct sender {
    struct throttle_waiter waiter;
    struct throttle_user *user;
    unsigned unread, served;
};

static void read_two(struct throttle_waiter *waiter) {
    struct sender *sender = CONTAINER_OF(waiter, struct sender, waiter);
    for (int i = 0; i < 2 && sender->unread && throttle_admit(&throttle, sender->user, waiter);
         i++) {
        throttle_charge(&throttle, sender->user, REQUEST_US);
        sender->unread--;
        sender->served++;
    }
}

/* One iteration of the loop. Gives how many requests it read. */
static unsigned iterate(struct sender *senders, size_t count) {
    unsigned read = 0;
    for (size_t i = 0; i < count; i++) read -= senders[i].served;
    throttle_tick(&throttle);
    for (size_t i = 0; i < count; i++) read_two(&senders[i].waiter);
    for (size_t i = 0; i < count; i++) read += senders[i].served;
    return read;
}

START_TEST(many_connections_get_one_budget_and_share_it) {
    enum { FLOOD = 100, TICKS = 500 };
    struct throttle_user flooder = {0}, other = {0};
    struct sender senders[FLOOD], alone = {.waiter.resume = read_two, .user = &other};
    throttle_init(&throttle);
    for (size_t i = 0; i < FLOOD; i++)
        senders[i] = (struct sender){.waiter.resume = read_two, .user = &flooder, .unread = 1000};
    for (unsigned tick = 1; tick <= TICKS; tick++) {
        ck_assert_uint_eq(iterate(senders, FLOOD), PER_TICK);
        alone.unread = 1;
        read_two(&alone.waiter);
        ck_assert_uint_eq(alone.served, tick);
    }
    for (size_t i = 0; i < FLOOD; i++)
        ck_assert_int_le(abs((int)senders[i].served - TICKS * PER_TICK / FLOOD), 2);
    for (size_t i = 0; i < FLOOD; i++) throttle_withdraw(&throttle, &senders[i].waiter);
    ck_assert(throttle_is_idle(&throttle));
}
END_TEST

START_TEST(every_request_is_read_in_the_end) {
    struct throttle_user users[3] = {0};
    struct sender senders[30];
    unsigned unread = 0;
    throttle_init(&throttle);
    for (unsigned i = 0; i < COUNT_OF(senders); unread += i++)
        senders[i] = (struct sender){.waiter.resume = read_two, .user = &users[i % 3], .unread = i};
    for (unsigned read; (read = iterate(senders, COUNT_OF(senders))); unread -= read)
        ck_assert_uint_le(read, COUNT_OF(users) * PER_TICK);
    ck_assert(unread == 0 && throttle_is_idle(&throttle));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("throttle");
    TCase *tcase = test_case(suite, "throttle");
    tcase_add_test(tcase, many_connections_get_one_budget_and_share_it);
    tcase_add_test(tcase, every_request_is_read_in_the_end);
    return suite;
}
