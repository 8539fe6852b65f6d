/* How much memory this process can count on. */
#pragma once

#include <stdint.h>

uint64_t capacity_installed(void);

/* What the kernel can give without swapping, within the limits of the process's control groups. */
uint64_t capacity_available(void);
