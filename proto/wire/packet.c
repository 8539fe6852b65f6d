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

static void add_control(struct msghdr *message, int type, const void *data, size_t size) {
    struct cmsghdr *header = (void *)((char *)message->msg_control + message->msg_controllen);
    *header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = type};
    memcpy(CMSG_DATA(header), data, size);
    message->msg_controllen += CMSG_SPACE(size);
}

static bool send_with(int socket, const struct iovec *parts, size_t part_count, int descriptor,
                      const struct ucred *sender) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof descriptor) + CMSG_SPACE(sizeof *sender)];
    } space = {.bytes = {0}};
    struct msghdr message = {
        .msg_iov = (struct iovec *)parts, .msg_iovlen = part_count, .msg_control = &space};
    if (descriptor >= 0) add_control(&message, SCM_RIGHTS, &descriptor, sizeof descriptor);
    if (sender) add_control(&message, SCM_CREDENTIALS, sender, sizeof *sender);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL)) >= 0;
}

bool packet_send(int socket, const struct iovec *parts, size_t part_count, int descriptor) {
    return send_with(socket, parts, part_count, descriptor, NULL);
}

bool packet_send_as(int socket, const struct iovec *parts, size_t part_count, int descriptor,
                    pid_t pid) {
    if (pid) {
        const struct ucred sender = {pid, geteuid(), getegid()};
        if (send_with(socket, parts, part_count, descriptor, &sender)) return true;
        if (errno != EPERM && errno != ESRCH && errno != EINVAL) return false;
    }
    return packet_send(socket, parts, part_count, descriptor);
}

pid_t socket_peer_pid(int socket) {
    struct ucred peer = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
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
