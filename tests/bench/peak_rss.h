/* The most memory that a process has had resident, as Linux counts it. */
#pragma once

#include <sys/types.h>
#include <uniqd/types.h>

uniqd_status peak_rss_read(pid_t pid, uint64_t *bytes, uniqd_error *err);

/* Brings the peak down to what is resident now, and gives that. */
uniqd_status peak_rss_reset(pid_t pid, uint64_t *bytes, uniqd_error *err);
