#include "proto/util/library.h"

#include <dlfcn.h>
#include <string.h>

#include "proto/util/error.h"

bool library_load(const char *name, const struct library_call *calls, size_t count,
                  uniqd_error *why) {
    void *library = dlopen(name, RTLD_NOW);
    if (!library) error_format(why, "%s", dlerror());
    for (size_t i = 0; library && i < count; i++) {
        void *found = dlsym(library, calls[i].symbol);
        if (!found) {
            error_format(why, "%s is too old: it lacks %s", name, calls[i].symbol);
            return false;
        }
        memcpy(calls[i].pointer, &found, sizeof found);
    }
    return library;
}
