/* Frames and descriptors over the local SEQPACKET socket, for both of its ends. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <uniqd/types.h>

#define LOCAL_SOCKET_NAME "uniqd.sock"
#define IPC_SOCKET_NAME "uniqd.ipc"
#define SYSTEM_RUNTIME_DIR "/run/uniqd"

/* $XDG_RUNTIME_DIR/uniqd, else /run/user/UID/uniqd. */
void user_runtime_dir(char *to, size_t size);

uniqd_status socket_address(const char *path, struct sockaddr_un *out, uniqd_error *err);

/* Sends the parts as one packet, with a descriptor unless that is -1. Never waits or raises
 * SIGPIPE. On failure gives false and sets errno, to EAGAIN if the socket is full. */
bool packet_send(int socket, const struct iovec *parts, size_t part_count, int descriptor);

/* The same, with SCM_CREDENTIALS that name that pid, unless it is 0 or the kernel forbids it. */
bool packet_send_as(int socket, const struct iovec *parts, size_t part_count, int descriptor,
                    pid_t pid);

/* Who is at the other end of a connected socket, or listens on a listening one. 0 if that process
 * is outside this PID namespace. */
pid_t socket_peer_pid(int socket);

/* One was sent, but this process could not have another. */
enum { DESCRIPTOR_DROPPED = -2 };

/* Receives one packet without waiting, and gives its whole size, which may exceed the capacity; or
 * -1 and errno, which is EAGAIN if there is none. 0 is an empty packet or the end of the stream.
 * *descriptor is the first one that came with it, which the caller closes, or is negative. */
ssize_t packet_receive(int socket, void *to, size_t capacity, int *descriptor);
