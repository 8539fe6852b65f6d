/* Keeps nng 1.5 from hanging when a pipe closes between two parts of a message.
 *
 * That nng refuses the next transfer of a closed pipe without calling back. Its only reaper thread
 * then waits for the message for ever, so no later connection is released and nng_close() never
 * returns. These functions stand in for nng's own, and complete a transfer that it refused.
 */
#include <nng/nng.h>

#if NNG_MAJOR_VERSION == 1 && NNG_MINOR_VERSION < 6

#include <dlfcn.h>

typedef void transfer_function(nng_stream *stream, nng_aio *aio);

static transfer_function *nngs_recv, *nngs_send;

__attribute__((constructor)) static void find_nngs_functions(void) {
    *(void **)&nngs_recv = dlsym(RTLD_NEXT, "nng_stream_recv");
    *(void **)&nngs_send = dlsym(RTLD_NEXT, "nng_stream_send");
}

/* A transfer that did start ends as NNG_ECLOSED when its pipe closes. The transport holds its lock
 * around this call, so the aio can be neither reused nor freed meanwhile. */
static void complete_if_refused(nng_aio *aio) {
    if (nng_aio_result(aio) == NNG_ECANCELED) nng_aio_finish(aio, NNG_ECLOSED);
}

__attribute__((visibility("default"))) void nng_stream_recv(nng_stream *stream, nng_aio *aio) {
    nngs_recv(stream, aio);
    complete_if_refused(aio);
}

__attribute__((visibility("default"))) void nng_stream_send(nng_stream *stream, nng_aio *aio) {
    nngs_send(stream, aio);
    complete_if_refused(aio);
}

#endif
