#include "client/cli/util/notice.h"

#include <stdarg.h>

#include "client/cli/util/progress_line.h"
#include "client/files/util/text.h"

void notice(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    flockfile(stderr);
    progress_wipe();
    fputs("uniqctl: ", stderr);
    text_put(stderr, text);
    fputc('\n', stderr);
    funlockfile(stderr);
}
