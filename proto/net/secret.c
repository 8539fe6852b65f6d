#include "proto/net/secret.h"

#include <fcntl.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

enum { MAX_FILE_BYTES = MIB };

static uniqd_status check(int file, const char *path, mode_t forbidden, uniqd_error *err) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size > MAX_FILE_BYTES)
        return error_set(err, UNIQD_E_INVALID, "%s is not a regular file of at most 1 MiB", path);
    if (facts.st_mode & forbidden)
        return error_set(err, UNIQD_E_INVALID, "%s is open to other users; chmod it to %o", path,
                         0640 & ~forbidden);
    return UNIQD_OK;
}

uniqd_status secret_open(const char *path, mode_t forbidden, FILE **out, uniqd_error *err) {
    /* A FIFO would block here. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read %s", path);
    uniqd_status status = check(file, path, forbidden, err);
    if (status == UNIQD_OK) {
        *out = fdopen(file, "r");
        if (*out) return status;
        status = error_set(err, UNIQD_E_NOMEM, "no memory to read %s", path);
    }
    close(file);
    return status;
}
