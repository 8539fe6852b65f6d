/* Requests that no caller waits for: abandoned ones, and the cancels and releases that follow. */
#pragma once

#include "client/lib/transport/channel.h"

/* Ends a request in flight with that status and request->error, and leaves the link as it is. The
 * daemon may still act on it. A job is cancelled, and a late reply is dropped, after the release of
 * any handle in it. With no memory for that, the link is broken instead. */
void unawaited_abandon(struct channel *channel, struct request *request, uniqd_status status);

/* Releases a handle of the present link, without waiting. */
void unawaited_release(struct channel *channel, uint64_t handle);

/* Sends those that found no room before. */
void unawaited_send(struct channel *channel);

/* Frees them all, when the link ends. */
void unawaited_forget(struct channel *channel);
