#include "daemon/transport/ipc_context.h"

#include <stdlib.h>

#include "proto/wire/frame.h"

enum { RECEIVING_AT_ONCE = 32 };

/* On nng's threads. Freeing the aio waits for this to return. */
static void on_done(void *argument) {
    struct ipc_context *context = argument;
    struct ipc_contexts *all = context->all;
    if (context->is_sending) {
        pthread_mutex_lock(&all->mutex);
        SLIST_INSERT_HEAD(&all->sent, context, of_sent);
        pthread_mutex_unlock(&all->mutex);
        if (context->reply.user || nng_aio_result(context->aio)) uv_async_send(all->wake);
    } else {
        context->has_arrived = true;
        uv_async_send(all->wake);
    }
}

static void context_free(struct ipc_context *context) {
    nng_aio_stop(context->aio);
    /* A request that was never taken, or a reply that was never sent. */
    nng_msg *left = nng_aio_get_msg(context->aio);
    if (left) nng_msg_free(left);
    nng_aio_free(context->aio);
    nng_ctx_close(context->handle);
    charge_release(&context->reply);
    free(context);
}

static void receive(struct ipc_context *context) {
    context->has_arrived = false;
    TAILQ_INSERT_TAIL(&context->all->receiving, context, link);
    nng_ctx_recv(context->handle, context->aio);
}

static int add_receiver(struct ipc_contexts *all) {
    struct ipc_context *context = calloc(1, sizeof *context);
    if (!context || nng_aio_alloc(&context->aio, on_done, context) != 0) {
        free(context);
        return NNG_ENOMEM;
    }
    context->all = all;
    const int failure = nng_ctx_open(&context->handle, all->socket);
    if (failure) context_free(context);
    else receive(context);
    return failure;
}

void ipc_contexts_init(struct ipc_contexts *all, uv_async_t *wake) {
    *all = (struct ipc_contexts){.wake = wake, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&all->receiving);
    TAILQ_INIT(&all->sending);
}

int ipc_contexts_start(struct ipc_contexts *all, nng_socket socket) {
    all->socket = socket;
    int failure = 0;
    for (int i = 0; i < RECEIVING_AT_ONCE && !failure; i++) failure = add_receiver(all);
    return failure;
}

struct ipc_context *ipc_contexts_take(struct ipc_contexts *all) {
    struct ipc_context *context = TAILQ_FIRST(&all->receiving);
    if (!context || !context->has_arrived) return NULL;
    nng_aio_wait(context->aio); /* for on_done() to return */
    TAILQ_REMOVE(&all->receiving, context, link);
    context->message = nng_aio_get_msg(context->aio);
    nng_aio_set_msg(context->aio, NULL);
    if (context->message) {
        context->pipe = nng_msg_get_pipe(context->message);
        if (add_receiver(all) == 0) return context;
        nng_pipe_close(context->pipe);
        nng_msg_free(context->message);
    }
    receive(context);
    uv_async_send(all->wake); /* for those behind it */
    return NULL;
}

int ipc_context_send(struct ipc_context *context, const struct iovec *parts, size_t part_count) {
    nng_msg *reply;
    const int failure = nng_msg_alloc(&reply, parts_size(parts, part_count));
    if (failure) return failure;
    parts_join(parts, part_count, nng_msg_body(reply));
    context->is_sending = true;
    TAILQ_INSERT_TAIL(&context->all->sending, context, link);
    nng_aio_set_msg(context->aio, reply);
    nng_ctx_send(context->handle, context->aio);
    return 0;
}

void ipc_context_end(struct ipc_context *context) {
    nng_msg_free(context->message);
    if (!context->is_sending) context_free(context);
}

bool ipc_contexts_reap(struct ipc_contexts *all, nng_pipe *pipe) {
    pthread_mutex_lock(&all->mutex);
    struct ipc_context *context = SLIST_FIRST(&all->sent);
    if (context) SLIST_REMOVE_HEAD(&all->sent, of_sent);
    pthread_mutex_unlock(&all->mutex);
    if (!context) return false;
    *pipe = context->pipe;
    if (nng_aio_result(context->aio)) nng_pipe_close(*pipe); /* or its peer would wait for ever */
    TAILQ_REMOVE(&all->sending, context, link);
    context_free(context);
    return true;
}

void ipc_contexts_close(struct ipc_contexts *all) {
    TAILQ_CONCAT(&all->receiving, &all->sending, link);
    struct ipc_context *context;
    TAILQ_FOREACH (context, &all->receiving, link) nng_aio_stop(context->aio);
    for (struct ipc_context *next = TAILQ_FIRST(&all->receiving); (context = next);) {
        next = TAILQ_NEXT(context, link);
        context_free(context);
    }
    pthread_mutex_destroy(&all->mutex);
}
