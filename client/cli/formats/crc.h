/* The checksum that a zip archive keeps for each member. */
#pragma once

#include <stdint.h>

/* CRC-32, on several cores. It adds the bytes to the progress line. */
uint32_t crc_of(const char *data, uint64_t bytes);
