/* Checking and comparing texts, for a range of them on the calling thread. */
#pragma once

#include "kernels/backend/pass.h"

void run_text_pass(const struct pass *whole, uint64_t start, uint64_t end, struct outcome *out);
