/* Running a plan's passes, and distinct's key passes and sorts, on a stream. */
#pragma once

#include "kernels/cuda/owned/device.h"

uniqd_status cuda_pass(struct backend *backend, unsigned index, const struct pass *pass,
                       struct outcome *out, uniqd_error *err);
uniqd_status cuda_run_segments(struct backend *backend, unsigned index, const struct slice *slice,
                               const struct segment_table *table, uniqd_error *err);
uniqd_status cuda_key_pass(struct backend *backend, unsigned index, const struct key_pass *pass,
                           uniqd_error *err);
uniqd_status cuda_hash_pass(struct backend *backend, unsigned index, const struct hash_pass *pass,
                            uint64_t *total, uniqd_error *err);
uint64_t cuda_count_workspace(struct backend *backend, const struct key_pass *pass);
uniqd_status cuda_sort(struct backend *backend, unsigned index, struct sort *sort,
                       uniqd_error *err);
