/* What the fake libcuda puts in an IPC handle for the simulated GPU: its memory is memfds. */
#pragma once

#include <stdint.h>

struct simulated_handle {
    int32_t pid, memfd;
    uint64_t inode, bytes;
};

/* The UUID of simulated GPU N is this byte, then N, then zeros. */
enum { SIMULATED_UUID_PREFIX = 0x51 };
