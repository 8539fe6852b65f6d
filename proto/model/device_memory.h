/* How one process names its GPU memory to another. */
#pragma once

#include <stdint.h>

enum { GPU_UUID_BYTES = 16, IPC_HANDLE_BYTES = 64 };

struct exported_memory {
    uint8_t gpu_uuid[GPU_UUID_BYTES];
    uint8_t handle[IPC_HANDLE_BYTES]; /* a CUipcMemHandle, which names a whole allocation */
};
