/* Writing roff to standard output, for the programs that generate the man pages. */
#pragma once

#include <stdio.h>
#include <string.h>

/* The request as it is, then a line of text with roff's special characters escaped. */
static inline void roff_put(const char *request, const char *text) {
    static const char special[] = "-'\\^~\n";
    static const char *const escapes[] = {"\\-", "\\(aq", "\\e", "\\(ha", "\\(ti", "\n\\&"};
    printf("%s\\&", request);
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found) fputs(escapes[found - special], stdout);
        else putchar(*text);
    }
    putchar('\n');
}

static inline void roff_put_item(const char *term, const char *text) {
    roff_put(".TP\n.B ", term);
    roff_put("", text);
}
