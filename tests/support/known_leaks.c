/* Tells LeakSanitizer of nng 1.5's own leak: the messages that it is passing on as a pipe closes.
 * Only the simulated daemon has this, so tests of uniqd itself still show any that we leak. */
#include <nng/nng.h>

#if defined(__SANITIZE_ADDRESS__) && NNG_MAJOR_VERSION == 1 && NNG_MINOR_VERSION < 6

#include <sanitizer/lsan_interface.h>

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libnng.so";
}

#endif
