/* The passes over text, each for a range of its items on the calling thread. */
#pragma once

#include "kernels/backend/hash_pass.h"

void run_text_pass(const struct pass *pass, uint64_t start, uint64_t end, struct outcome *out);

void insert_texts(const struct hash_pass *pass, uint64_t start, uint64_t end);
void code_texts(const struct hash_pass *pass, uint64_t start, uint64_t end);
