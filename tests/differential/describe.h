/* Prints what is needed to understand a failed case. */
#pragma once

#include "tests/differential/job_case.h"

const char *storage_name(enum storage storage);

void print_case(const struct job_case *job_case, uniqd_client *client);
void print_answer(const char *label, const uniqd_job *job, uniqd_status status,
                  const uniqd_result *result);
/* The elements of a packed array near an index, in hexadecimal. */
void print_elements(const char *label, const uniqd_array *array, uint64_t around);

struct slot_name {
    char text[48];
};
struct slot_name slot_name(const struct job_case *job_case, unsigned slot);
