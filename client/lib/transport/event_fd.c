#include "client/lib/transport/event_fd.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "client/lib/transport/link.h"

bool beacon_open(struct beacon *beacon) {
    beacon->is_open = true;
    beacon->fd = epoll_create1(EPOLL_CLOEXEC);
    beacon->flag_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    beacon->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (beacon->fd < 0 || beacon->flag_fd < 0 || beacon->alarm_fd < 0 ||
        !beacon_watch(beacon, beacon->flag_fd) || !beacon_watch(beacon, beacon->alarm_fd)) {
        beacon_close(beacon);
        return false;
    }
    if (beacon->flag) eventfd_write(beacon->flag_fd, 1);
    return true;
}

void beacon_close(struct beacon *beacon) {
    if (!beacon->is_open) return;
    const int fds[] = {beacon->fd, beacon->flag_fd, beacon->alarm_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0) close(fds[i]);
    beacon->is_open = false;
}

void beacon_after_fork(struct beacon *beacon) {
    struct beacon inherited = *beacon;
    *beacon = (struct beacon){0};
    if (inherited.is_open && beacon_open(beacon) &&
        dup3(beacon->fd, inherited.fd, O_CLOEXEC) >= 0) {
        const int spare = beacon->fd;
        beacon->fd = inherited.fd;
        inherited.fd = spare;
    }
    beacon_close(&inherited);
}

bool beacon_watch(struct beacon *beacon, int fd) {
    struct epoll_event readable = {.events = EPOLLIN};
    return !beacon->is_open || epoll_ctl(beacon->fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

void beacon_unwatch(struct beacon *beacon, int fd) {
    if (beacon->is_open) epoll_ctl(beacon->fd, EPOLL_CTL_DEL, fd, NULL);
}

void beacon_set_flag(struct beacon *beacon, bool flag) {
    const bool changes = beacon->is_open && flag != beacon->flag;
    eventfd_t count;
    if (changes && flag) eventfd_write(beacon->flag_fd, 1);
    if (changes && !flag) eventfd_read(beacon->flag_fd, &count);
    beacon->flag = flag;
}

void beacon_set_alarm(struct beacon *beacon, uint64_t at) {
    if (!beacon->is_open) return;
    const struct itimerspec alarm = {.it_value = timespec_of(at == NO_DEADLINE ? 0 : at)};
    timerfd_settime(beacon->alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}
