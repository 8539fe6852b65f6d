/* Blocking on a channel, by leader/follower: it has no thread of its own, so one of the waiting
 * threads reads the replies for all, and hands that role on when it leaves. */
#pragma once

#include "client/lib/transport/channel.h"

/* Waits until the condition holds, or returns false at that time. Any thread may evaluate it. */
bool channel_wait(struct channel *channel, bool (*condition)(const void *context),
                  const void *context, uint64_t until);
/* To be called after making a condition true, other than in on_complete(). */
void channel_notify(struct channel *channel);
/* Handles the replies that have arrived, without waiting for more. */
void channel_poll(struct channel *channel);

/* Waits for a request to complete: UNIQD_E_AGAIN at that time, and an error if the deadline expires
 * or its should_stop() says so first. */
uniqd_status channel_await(struct channel *channel, const struct channel_request *request,
                           struct deadline deadline, uint64_t until, uniqd_error *err);
/* The same, until it completes. */
void channel_join(struct channel *channel, const struct channel_request *request);
/* Sleeps until that time, and fails as channel_await() does. */
uniqd_status channel_sleep(struct channel *channel, struct deadline deadline, uint64_t until,
                           uniqd_error *err);
/* Calls the deadline's should_stop(), with the lock released. */
uniqd_status channel_check_stop(struct channel *channel, struct deadline deadline,
                                uniqd_error *err);

/* Waits for the send window, and sends. UNIQD_E_AGAIN means that the link closed first, with
 * nothing sent. On success the request stays in flight at least until the lock is next released. */
uniqd_status channel_send(struct channel *channel, struct channel_request *request,
                          struct outgoing *outgoing, uniqd_error *err);

/* Marks the link broken, and returns once it is closed. */
void channel_break(struct channel *channel, const uniqd_error *why);

/* The descriptor for uniqd_fd(), or -1 and errno. */
int channel_fd(struct channel *channel);
