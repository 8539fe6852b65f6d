#include "client/lib/transport/event_fd.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/lib/transport/deadline.h"

bool event_fd_open(struct event_fd *events) {
    events->is_open = true;
    events->fd = epoll_create1(EPOLL_CLOEXEC);
    events->flag_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    events->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (events->fd < 0 || events->flag_fd < 0 || events->timer_fd < 0 ||
        !event_fd_watch(events, events->flag_fd) || !event_fd_watch(events, events->timer_fd)) {
        event_fd_close(events);
        return false;
    }
    if (events->flag) eventfd_write(events->flag_fd, 1);
    return true;
}

void event_fd_close(struct event_fd *events) {
    if (!events->is_open) return;
    const int fds[] = {events->fd, events->flag_fd, events->timer_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0) close(fds[i]);
    events->is_open = false;
}

void event_fd_after_fork(struct event_fd *events) {
    struct event_fd inherited = *events;
    *events = (struct event_fd){0};
    if (inherited.is_open && event_fd_open(events) &&
        dup3(events->fd, inherited.fd, O_CLOEXEC) >= 0) {
        const int spare = events->fd;
        events->fd = inherited.fd;
        inherited.fd = spare;
    }
    event_fd_close(&inherited);
}

bool event_fd_watch(struct event_fd *events, int fd) {
    struct epoll_event readable = {.events = EPOLLIN};
    return !events->is_open || epoll_ctl(events->fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

void event_fd_unwatch(struct event_fd *events, int fd) {
    if (events->is_open) epoll_ctl(events->fd, EPOLL_CTL_DEL, fd, NULL);
}

void event_fd_set_flag(struct event_fd *events, bool flag) {
    const bool changes = events->is_open && flag != events->flag;
    eventfd_t count;
    if (changes && flag) eventfd_write(events->flag_fd, 1);
    if (changes && !flag) eventfd_read(events->flag_fd, &count);
    events->flag = flag;
}

void event_fd_set_timer(struct event_fd *events, uint64_t at) {
    if (!events->is_open) return;
    const struct itimerspec timer = {.it_value = timespec_of(at == NO_DEADLINE ? 0 : at)};
    timerfd_settime(events->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}
