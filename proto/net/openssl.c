#include "proto/net/openssl.h"

#include <pthread.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/library.h"

#define LIBRARY "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

struct openssl openssl;
static uniqd_error why_missing;

static void load(void) {
#define AS_CALL(name) {#name, &openssl.name},
    static const struct library_call calls[] = {OPENSSL_CALLS(AS_CALL)};
    library_load(LIBRARY, calls, COUNT_OF(calls), &why_missing);
}

uniqd_status openssl_load(uniqd_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!why_missing.message[0]) return UNIQD_OK;
    return error_set(err, UNIQD_E_UNAVAILABLE, "TLS needs OpenSSL: %s", why_missing.message);
}
