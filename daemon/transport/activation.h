/* The local sockets that systemd listens on for the daemon. Their files are systemd's to remove. */
#pragma once

#include <sys/un.h>
#include <uniqd/types.h>

enum { MAX_INHERITED_SOCKETS = 4 };

struct activation {
    struct inherited_socket {
        int descriptor;
        struct sockaddr_un address;
    } sockets[MAX_INHERITED_SOCKETS];
    unsigned count; /* of those not yet taken */
};

uniqd_status activation_open(struct activation *activation, uniqd_error *err);

/* Hands over the socket that listens at that path, or gives -1. */
int activation_take(struct activation *activation, const char *path);
