/* Random inputs, made on all cores from a seed. */
#pragma once

#include <uniqd/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Elements are whole numbers from 1 to VALUE_COUNT, or both values of bool. */
enum { VALUE_COUNT = 101, ABSENT_VALUE = 111 };

/* As a run length: no element is the same as its neighbour. */
enum { NO_PAIRS = 0 };

/* Draws a value for each stretch of run_length elements; two draws may chance to be the same. */
void data_fill(const uniqd_array *array, unsigned run_length, uint64_t seed);

void data_set(const uniqd_array *array, uint64_t index, int value);

/* The f16 for a whole number from 1 to 2048. */
uint16_t half_bits(int value);

#ifdef __cplusplus
}
#endif
