/* The descriptor behind uniqd_fd(): an epoll of the link, a flag and an alarm. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed, and until it is opened its setters cost no system call. */
struct beacon {
    bool is_open;
    int fd, flag_fd, alarm_fd;
    bool flag;
};

/* On failure gives false and sets errno. */
bool beacon_open(struct beacon *beacon);
void beacon_close(struct beacon *beacon);
/* Gives a forked child a quiet beacon of its own, under the same number. */
void beacon_after_fork(struct beacon *beacon);

bool beacon_watch(struct beacon *beacon, int fd);
void beacon_unwatch(struct beacon *beacon, int fd);
void beacon_set_flag(struct beacon *beacon, bool flag);
/* at is a now_us(), or NO_DEADLINE. */
void beacon_set_alarm(struct beacon *beacon, uint64_t at);
