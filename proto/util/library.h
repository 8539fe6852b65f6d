/* Loading a shared library only once it is needed. It stays for good. */
#pragma once

#include <uniqd/types.h>

struct library_call {
    const char *symbol;
    void *pointer; /* to the function pointer that receives it */
};

/* Gives false, and says why, if the library or any of the calls is missing. */
bool library_load(const char *name, const struct library_call *calls, size_t count,
                  uniqd_error *why);
