/* A connection, whatever carries it, and the requests on it that await their reply.
 *
 * An endpoint embeds both structs in its own. It starts a connection, hands each frame to
 * request_dispatch() in a request, and ends the connection when the peer is gone. Every request
 * is answered exactly once, which frees it; the last answer after the end frees the connection.
 */
#pragma once

#include <sys/uio.h>

#include "daemon/config/tokens.h"
#include "daemon/peer/handle.h"
#include "daemon/util/metrics.h"
#include "daemon/util/tick.h"
#include "proto/uniqd.pb-c.h"

struct request {
    struct connection *connection;
    uint8_t *frame;
    size_t frame_size;
    int descriptor; /* what came with the frame, or -1; open during request_dispatch() only */
    bool is_plain;  /* a job in the fixed layout, as its result is to be */
    uint64_t id;
    struct charge job, memory; /* until it is answered */
    uint64_t memory_bytes;
    struct request *next; /* for whoever keeps it waiting */
};

struct transport_ops {
    uint64_t max_payload;
    unsigned max_in_flight;
    bool needs_token; /* else the kernel says who the peer is */
    bool passes_descriptors;

    /* For a descriptor that comes with a hello. */
    uniqd_status (*open_mailbox)(struct connection *connection, int memfd, uniqd_error *err);
    /* Sends the parts as one frame, without waiting. */
    void (*send)(struct request *request, const struct iovec *parts, size_t part_count);
    void (*free_request)(struct request *request);
    /* Goes on reading, after connection_may_read() has said no. */
    void (*resume)(struct connection *connection);
    /* Starts to close the connection; connection_end() follows. */
    void (*hang_up)(struct connection *connection);
    void (*free_connection)(struct connection *connection);
};

/* All connections, and what they use of the daemon. */
struct connections {
    struct users *users;
    struct tick *tick;
    struct metrics *metrics;
    void (*on_end)(struct connection *connection); /* ends its jobs, puts and lists */
    LIST_HEAD(, connection) all;
    uint64_t count;
    struct handles handles;
};

struct connection {
    const struct transport_ops *transport;
    struct connections *connections;
    LIST_ENTRY(connection) link;
    struct user *user; /* NULL until the first good token */
    pid_t pid;
    char token[MAX_TOKEN_LENGTH + 1]; /* its latest good one, if it needs one */
    struct charge charge;             /* empty while the user is past its limit of connections */
    bool ended;
    bool has_mailbox;
    bool is_proven_root;      /* the host's, and not a container's */
    unsigned in_flight;       /* requests */
    unsigned waiting_cancels; /* those of them that wait for a job's end */
    struct throttle_waiter throttle;
    struct handle_owner handles;
    LIST_HEAD(, job) jobs;
    LIST_HEAD(, put) puts;
    uint64_t last_put;
    LIST_HEAD(, child_list) child_lists;
    unsigned child_list_count;
    struct process_watch *peer_process;
};

void connection_start(struct connection *connection, const struct transport_ops *transport,
                      struct connections *connections);

/* With a pid, the connection also ends when that process does, even if a child has the socket. */
uniqd_status connection_set_user(struct connection *connection, uid_t uid, pid_t pid,
                                 uniqd_error *err);

struct viewer connection_viewer(const struct connection *connection);

/* For one whose user turns out to be barred. Gives whether it may stay, to be told so. */
bool connection_withdraw_admission(struct connection *connection);

/* For a connection with a user: refuses while that user is barred or has too many others. */
uniqd_status connection_admit(struct connection *connection, uniqd_error *err);

/* An endpoint reads the tick's clock when it wakes, asks the first before each request, and
 * calls the second after it, to charge the user for the time since the clock was last read. */
bool connection_may_read(struct connection *connection);
void connection_charge_time(struct connection *connection);
/* For an endpoint that cannot pause one connection, and so stops for this tick. */
bool connection_has_budget(struct connection *connection);

/* Cancels its jobs, abandons its puts and releases its handles. */
void connection_end(struct connection *connection);

void request_open(struct request *request, struct connection *connection, uint8_t *frame,
                  size_t frame_size, int descriptor);

/* Charges the user for memory that the request or its reply holds, until it is answered. */
uniqd_status request_charge(struct request *request, uint64_t bytes, const char *what,
                            uniqd_error *err);

/* Fills in the reply's id and status, and unless that is UNIQD_OK its message. The payload has a
 * part for each role at most. */
void request_reply(struct request *request, uniqd_status status, const uniqd_error *error,
                   Uniqd__Reply *reply, const struct iovec *payload, size_t payload_parts);

/* A successful reply of one kind, whose message goes in that field. */
#define REQUEST_REPLY(request, kind, field, value)                                                 \
    request_reply(request, UNIQD_OK, NULL,                                                         \
                  &(Uniqd__Reply){PROTOBUF_C_MESSAGE_INIT(&uniqd__reply__descriptor),              \
                                  .message = (char *)protobuf_c_empty_string,                      \
                                  .kind_case = UNIQD__REPLY__KIND_##kind, .field = (value)},       \
                  NULL, 0)

void request_reply_with_result(struct request *request, uniqd_status status,
                               const uniqd_error *error, const uniqd_result *result,
                               const struct iovec *payload, size_t payload_parts);

/* A reply that says no more than the status. */
void request_answer(struct request *request, uniqd_status status, const uniqd_error *error);

/* Takes over the caller's reference to the buffer. */
void request_reply_with_handle(struct request *request, struct buffer *buffer);
