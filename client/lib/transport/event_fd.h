/* The descriptor behind uniqd_fd(): an epoll set of the link, an eventfd and a timerfd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. Until it is opened, its setters make no system call. */
struct event_fd {
    bool is_open;
    int fd, flag_fd, timer_fd;
    bool flag;
};

/* On failure returns false and sets errno. */
bool event_fd_open(struct event_fd *events);
void event_fd_close(struct event_fd *events);
/* Gives a forked child an empty epoll set of its own, under the same descriptor number. */
void event_fd_after_fork(struct event_fd *events);

bool event_fd_watch(struct event_fd *events, int fd);
void event_fd_unwatch(struct event_fd *events, int fd);
/* It is readable while the flag is set, and from the timer's now_us() or NO_DEADLINE on. */
void event_fd_set_flag(struct event_fd *events, bool flag);
void event_fd_set_timer(struct event_fd *events, uint64_t at);
