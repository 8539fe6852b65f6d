/* Tells LeakSanitizer of nng 1.5's own leak: the one reply on its way to a pipe as that closes. */
#include <nng/nng.h>

#if defined(__SANITIZE_ADDRESS__) && NNG_MAJOR_VERSION == 1 && NNG_MINOR_VERSION < 6

#include <sanitizer/lsan_interface.h>

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:send_nng_reply";
}

#endif
