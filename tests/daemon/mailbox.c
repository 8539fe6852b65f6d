/* The daemon's end of a mailbox, with a client that is correct, careless or corrupting the rings.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "proto/wire/packet.h"
#include "proto/wire/ring.h"
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/support/random.h"

/* It never reads the ring of replies, so they all come by socket. */
struct ring_sender {
    struct wire wire;
    int memfd;
    struct mailbox *mailbox;
    struct ring_end end;
};

static struct reply send_mailbox(struct wire *wire, int memfd) {
    return reply_to(wire, send_request(wire, request_of(UNIQD__REQUEST__KIND_HELLO), memfd));
}

static int new_mailbox(void) {
    const int memfd = new_memfd(sizeof(struct mailbox), F_SEAL_SHRINK);
    fill_holes(memfd, sizeof(struct mailbox));
    return memfd;
}

static struct ring_sender sender_open(void) {
    struct ring_sender sender = {.wire = wire_open(fixture, TEST_UNIX), .memfd = new_mailbox()};
    sender.mailbox =
        mmap(NULL, sizeof *sender.mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, sender.memfd, 0);
    ck_assert_ptr_ne(sender.mailbox, MAP_FAILED);
    sender.end = (struct ring_end){.out = &sender.mailbox->requests, .packets_sent = 1};
    EXPECT_OK(send_mailbox(&sender.wire, sender.memfd));
    EVENTUALLY(sender.end.out->reader_state == READER_ASLEEP);
    return sender;
}

static void sender_close(struct ring_sender *sender) {
    munmap(sender->mailbox, sizeof *sender->mailbox);
    close(sender->memfd);
    wire_close(&sender->wire);
}

static bool send_hello(struct ring_sender *sender, bool by_socket) {
    const struct iovec frame =
        frame_of(&sender->wire, request_of(UNIQD__REQUEST__KIND_HELLO), NO_PAYLOAD);
    const int socket = sender->wire.socket;
    const bool sent = by_socket ? ring_send_packet(&sender->end, socket, &frame, 1, -1)
                                : ring_send(&sender->end, socket, &frame, 1);
    free(frame.iov_base);
    return sent;
}

START_TEST(entries_and_packets_are_handled_in_order) {
    struct rng rng = rng_for(0);
    struct ring_sender sender = sender_open();
    for (int round = 0; round < 20; round++) {
        const uint64_t first = sender.wire.last_id + 1;
        const bool freezes = round % 2; /* then more entries pile up than the ring holds */
        if (freezes) kill(fixture->pid, SIGSTOP);
        for (uint64_t left = rng_between(&rng, 1, RING_MAX_ENTRIES + 20); left; left--)
            ck_assert(send_hello(&sender, rng_one_in(&rng, 20)));
        if (freezes) kill(fixture->pid, SIGCONT);
        for (uint64_t id = first; id <= sender.wire.last_id; id++)
            EXPECT_OK(reply_to(&sender.wire, id));
    }
    ck_assert_uint_gt(sender.end.written, RING_BYTES);
    sender_close(&sender);
}
END_TEST

START_TEST(a_bad_mailbox_is_refused_and_the_socket_still_serves) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const size_t size = sizeof(struct mailbox);
    EXPECT(send_mailbox(&wire, new_memfd(size, 0)), UNIQD_E_INVALID, "F_SEAL_SHRINK");
    EXPECT(send_mailbox(&wire, new_memfd(size - 1, F_SEAL_SHRINK)), UNIQD_E_INVALID, "bytes");
    EXPECT(send_mailbox(&wire, new_memfd(size, F_SEAL_SHRINK | F_SEAL_WRITE)), UNIQD_E_INVALID,
           "writable");
    const int sparse = new_memfd(size, F_SEAL_SHRINK);
    EXPECT_OK(send_mailbox(&wire, sparse)); /* and left unused */
    EXPECT_OK(send_mailbox(&wire, new_mailbox()));
    ck_assert_uint_eq(bytes_with_pages(sparse), 0);
    EXPECT(send_mailbox(&wire, new_memfd(size, F_SEAL_SHRINK)), UNIQD_E_INVALID, "has its mailbox");
    EXPECT_OK(rpc_hello(&wire));
    wire_close(&wire);
}
END_TEST

static void ring_doorbell(const struct ring_sender *sender) {
    packet_send(sender->wire.socket, &(struct iovec){"", DOORBELL_BYTES}, 1, -1);
}

START_TEST(an_impossible_size_ends_the_connection) {
    struct ring_sender sender = sender_open();
    const struct entry_header entry = {.size = RING_MAX_FRAME + 1, .packets_before = 1};
    memcpy(sender.mailbox->requests.bytes, &entry, sizeof entry);
    ring_doorbell(&sender);
    ck_assert_uint_eq(wire_receive(&sender.wire), 0);
    sender_close(&sender);
}
END_TEST

static void corrupt_mailbox(const struct ring_sender *sender, struct rng *rng) {
    struct ring *ring = rng_one_in(rng, 2) ? &sender->mailbox->requests : &sender->mailbox->replies;
    _Atomic uint32_t *const counts[] = {&ring->packets, &ring->read};
    const uint32_t latest = sender->end.written - RING_LINE_BYTES;
    switch (rng_below(rng, 10)) {
    case 0: rng_fill(rng, sender->mailbox, sizeof *sender->mailbox); break;
    case 1:
        ck_assert_int_eq(fallocate(sender->memfd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                                   sizeof *sender->mailbox),
                         0);
        break;
    case 2:
    case 3: *RNG_PICK(rng, counts) += (uint32_t)rng_next(rng) >> rng_below(rng, 32); break;
    case 4:
    case 5: ring->reader_state = (uint32_t)rng_below(rng, READER_AWAKE + 2); break;
    default: rng_fill(rng, ring->bytes + (latest + rng_below(rng, 16)) % RING_BYTES, 1);
    }
}

/* The fixture's canary checks that others are served, and its end that nothing is left behind. */
START_TEST(a_client_that_corrupts_its_rings_harms_only_itself) {
    struct rng rng = rng_for(1);
    struct wire honest = wire_open(fixture, TEST_UNIX);
    for (int round = 0; round < 100; round++) {
        struct ring_sender sender = sender_open();
        for (int i = 0; i < 100 && send_hello(&sender, false); i++) {
            if (rng_one_in(&rng, 8)) corrupt_mailbox(&sender, &rng);
            if (rng_one_in(&rng, 8)) ring_doorbell(&sender);
        }
        const uint8_t values[] = {7, 0, 7};
        const uniqd_job job = count_job(bytes_at(0, 0, sizeof values));
        ck_assert_uint_eq(EXPECT_OK(rpc_job(&honest, job, PAYLOAD(values))).result.count, 2);
        sender_close(&sender);
    }
    wire_close(&honest);
}
END_TEST

void add_mailbox_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "mailbox", fixture_open);
    tcase_add_test(tcase, entries_and_packets_are_handled_in_order);
    tcase_add_test(tcase, a_bad_mailbox_is_refused_and_the_socket_still_serves);
    tcase_add_test(tcase, an_impossible_size_ends_the_connection);
    tcase_add_test(tcase, a_client_that_corrupts_its_rings_harms_only_itself);
}
