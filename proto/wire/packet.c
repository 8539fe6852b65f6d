#include "proto/wire/packet.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/util/error.h"

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

void user_runtime_dir(char *to, size_t size) {
    const char *base = secure_getenv("XDG_RUNTIME_DIR");
    if (base && *base) snprintf(to, size, "%s/uniqd", base);
    else snprintf(to, size, "/run/user/%u/uniqd", getuid());
}

uniqd_status socket_address(const char *path, struct sockaddr_un *out, uniqd_error *err) {
    const size_t length = strlen(path);
    if (!length) return error_set(err, UNIQD_E_INVALID, "the socket's path is empty");
    if (length >= sizeof out->sun_path)
        return error_set(err, UNIQD_E_INVALID, "a socket's path may have %zu bytes, not %zu: %s",
                         sizeof out->sun_path - 1, length, path);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path, path, length);
    return UNIQD_OK;
}

bool packet_send(int socket, const struct iovec *parts, size_t part_count, int descriptor) {
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = part_count};
    union descriptor_space space = {.bytes = {0}};
    if (descriptor >= 0) {
        space.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&space.header), &descriptor, sizeof descriptor);
        message.msg_control = &space;
        message.msg_controllen = sizeof space;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL)) >= 0;
}

ssize_t packet_receive(int socket, void *to, size_t capacity, int *descriptor) {
    union descriptor_space space;
    /* Space for exactly one descriptor: the kernel closes those that do not fit. */
    struct msghdr message = {.msg_iov = &(struct iovec){to, capacity},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = CMSG_LEN(sizeof *descriptor)};
    *descriptor = -1;
    const ssize_t size =
        TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC));
    const struct cmsghdr *control = size >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (control && control->cmsg_type == SCM_RIGHTS &&
        control->cmsg_len == CMSG_LEN(sizeof *descriptor))
        memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    if (size >= 0 && *descriptor < 0 && message.msg_flags & MSG_CTRUNC)
        *descriptor = DESCRIPTOR_DROPPED;
    return size;
}
